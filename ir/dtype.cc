#include "ir/dtype.h"

#include <fmt/format.h>

#include <array>

namespace fluorite {

std::string to_string(DType type) {
  constexpr std::array kFamilies = {"bool", "int", "uint", "float", "bfloat"};
  const char* family = kFamilies.at(static_cast<size_t>(type.family));
  return type.is_bool() ? family : fmt::format("{}{}", family, type.bits);
}

}  // namespace fluorite
