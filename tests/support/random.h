#pragma once

#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "support/tensor.h"

namespace fluorite::test {

// Seeded data. It avoids <random>'s distributions, which differ between standard libraries.
class Random {
 public:
  explicit Random(uint64_t seed = 0) : state_(seed) {}

  int64_t between(int64_t least, int64_t most);
  bool one_in(int64_t odds) { return between(1, odds) == 1; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (int64_t last = std::ssize(items) - 1; last > 0; --last) {
      std::swap(items[last], items[between(0, last)]);
    }
  }

  // Uniform in [least, most).
  Tensor uniform(const Shape& shape, ElementType type = kFloat32, double least = -1,
                 double most = 1);

  // Any bit pattern of the type, with many infinities, -0s and NaNs of all payloads among floats.
  Tensor bits(const Shape& shape, ElementType type = kFloat32);

  // Puts infinities in the first and last elements, and a NaN anywhere. Few, because a sum that
  // meets one no longer shows its other terms.
  Tensor with_non_finite(Tensor tensor);

 private:
  uint64_t next();

  uint64_t state_;
};

}  // namespace fluorite::test
