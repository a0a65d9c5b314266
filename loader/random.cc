#include "loader/random.h"

#include <cstring>

namespace fluorite::loader {
namespace {

template <class T, class Draw>
void fill(Tensor& tensor, Draw draw) {
  for (size_t at = 0; at < tensor.bytes.size(); at += sizeof(T)) {
    const auto value = static_cast<T>(draw());
    std::memcpy(&tensor.bytes[at], &value, sizeof value);
  }
}

}  // namespace

Tensor random_tensor(DLDataType type, std::vector<int64_t> shape, std::mt19937& random) {
  Tensor tensor = Tensor::zeros(type, std::move(shape));
  if (type.code != kDLFloat && type.code != kDLBfloat) {
    if (type.bits <= 16)
      fill<uint8_t>(tensor, [&] { return random() % (type.code == kDLBool ? 2 : 256); });
    return tensor;
  }
  const auto uniform = [&] { return std::uniform_real_distribution<float>(-1, 1)(random); };
  // Small, normal numbers of either sign in both 16-bit formats.
  const auto half_bits = [&] { return 0x3800 | (random() & 0x83ff); };
  if (type.bits == 16) fill<uint16_t>(tensor, half_bits);
  if (type.bits == 32) fill<float>(tensor, uniform);
  if (type.bits == 64) fill<double>(tensor, uniform);
  return tensor;
}

}  // namespace fluorite::loader
