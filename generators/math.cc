#include "generators/math.h"

#include <fmt/format.h>

namespace fluorite {

using Halide::Expr;

Expr math_function(Op op, const std::vector<Expr>& operands, Device device) {
  using Halide::Internal::Call;
  const Halide::Type type = operands.front().type();
  const std::string name =
      fmt::format("{}{}{}", device == Device::kCuda ? "__nv_" : "",
                  op == Op::kRem ? "fmod" : to_string(op), type.bits() == 32 ? "f" : "");
  return Call::make(type, name, operands, Call::PureExtern);
}

}  // namespace fluorite
