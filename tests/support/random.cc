#include "support/random.h"

#include <cmath>
#include <cstring>

namespace fluorite::test {
namespace {

// The exponent field of a float type: all of it is set in infinities and NaNs.
uint64_t exponent_mask(ElementType type) {
  Tensor infinity(type, {}, {INFINITY});
  uint64_t mask = 0;
  std::memcpy(&mask, infinity.bytes().data(), type.bytes());
  return mask;
}

}  // namespace

// SplitMix64.
uint64_t Random::next() {
  uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

int64_t Random::between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(next() % (most - least + 1));
}

Tensor Random::uniform(const Shape& shape, ElementType type, double least, double most) {
  Tensor tensor(type, shape);
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    tensor.set(offset, least + (most - least) * 0x1p-53 * static_cast<double>(next() >> 11));
  }
  return tensor;
}

Tensor Random::bits(const Shape& shape, ElementType type) {
  const uint64_t sign = uint64_t{1} << (type.bits - 1);
  const uint64_t exponent = type.is_float() ? exponent_mask(type) : 0;
  Tensor tensor(type, shape);
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    uint64_t pattern = next();
    if (type == kBool) pattern &= 1;
    if (type.is_float() && one_in(8)) {
      const uint64_t specials[] = {sign, exponent, sign | exponent, pattern | exponent};
      pattern = specials[between(0, std::ssize(specials) - 1)];
    }
    std::memcpy(tensor.bytes_at(offset).data(), &pattern, type.bytes());
  }
  return tensor;
}

Tensor Random::with_non_finite(Tensor tensor) {
  if (const int64_t last = tensor.size() - 1; last >= 0) {
    tensor.set(0, INFINITY);
    tensor.set(last, -INFINITY);
    tensor.set(between(0, last), NAN);
  }
  return tensor;
}

}  // namespace fluorite::test
