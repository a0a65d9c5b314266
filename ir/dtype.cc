#include "ir/dtype.h"

#include <fmt/format.h>

#include <array>

namespace fluorite {

std::string to_string(DType type) {
  constexpr std::array kPatterns = {"bool",
                                    "int{}",
                                    "uint{}",
                                    "float{}",
                                    "bfloat{}",
                                    "int{}",
                                    "uint{}",
                                    "float{}_e4m3fn",
                                    "float{}_e4m3fnuz",
                                    "float{}_e5m2",
                                    "float{}_e5m2fnuz",
                                    "float{}_e8m0fnu",
                                    "float{}_e2m1fn"};
  return fmt::format(fmt::runtime(kPatterns.at(static_cast<size_t>(type.family))), type.bits);
}

}  // namespace fluorite
