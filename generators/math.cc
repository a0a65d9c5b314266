#include "generators/math.h"

#include <fmt/format.h>

#include <map>

#include "generators/math/functions.h"

namespace fluorite {
namespace {

using Halide::Expr;
using math::Float;

const std::map<Op, Float (*)(const Float&)> kFunctions = {
    {Op::kExp, math::exp},     {Op::kExpm1, math::expm1}, {Op::kLog, math::log},
    {Op::kLog1p, math::log1p}, {Op::kErf, math::erf},     {Op::kSin, math::sin},
    {Op::kCos, math::cos},     {Op::kTan, math::tan},     {Op::kAsin, math::asin},
    {Op::kAcos, math::acos},   {Op::kAtan, math::atan},   {Op::kSinh, math::sinh},
    {Op::kCosh, math::cosh},   {Op::kTanh, math::tanh},   {Op::kAsinh, math::asinh},
    {Op::kAcosh, math::acosh}, {Op::kAtanh, math::atanh},
};

// The C library's function of float64, or on CUDA that of libdevice, which Halide inlines.
Expr library_call(Op op, std::vector<Expr> operands, Device device) {
  using Halide::Internal::Call;
  for (Expr& operand : operands) operand = strict::convert(Halide::Float(64), operand);
  const std::string name = fmt::format("{}{}", device == Device::kCuda ? "__nv_" : "",
                                       op == Op::kRem ? "fmod" : to_string(op));
  // Halide would move a pure call whose operands never vary out to the host, which lacks libdevice.
  return Call::make(Halide::Float(64), name, operands,
                    device == Device::kCuda ? Call::Extern : Call::PureExtern);
}

}  // namespace

Expr math_function(Op op, const std::vector<Expr>& operands, Device device) {
  const Halide::Type type = operands.front().type();
  // A remainder is exact in either type, and libdevice's of float32 flushes denormals.
  if (type.bits() == 64 || op == Op::kRem)
    return strict::convert(type, library_call(op, operands, device));
  const Float x(operands.front());
  return (op == Op::kPow ? math::pow(x, Float(operands.back())) : kFunctions.at(op)(x)).expr();
}

}  // namespace fluorite
