#include "graph/onnx/schema.h"
#include "graph/ops/families.h"
#include "graph/ops/narrow.h"

namespace fluorite {
namespace {

Conversion conversion_of(const OpView& op) {
  using enum Conversion::Rounding;
  const std::string mode = op.choice("round_mode", {"up", "down", "nearest"});
  return {.saturates = op.flag("saturate", true),
          .rounding = mode == "up" ? kUp : (mode == "down" ? kDown : kNearest)};
}

TensorType cast_type(const OpView& op) {
  conversion_of(op);
  return {element_type(op.integer("to", 0), describe(op.node())), op.input_shape(0)};
}

TensorType cast_like_type(const OpView& op) {
  conversion_of(op);
  return {op.input_type(1).element, op.input_shape(0)};
}

Scalar cast_element(const OpView& op, const Index& at) {
  return cast_any(op.output_type().element, op.load(0, at), conversion_of(op));
}

TensorType bit_cast_type(const OpView& op) {
  TensorType type = cast_type(op);
  const DType from = op.input_type(0).element;
  op.require(from.bits == type.element.bits,
             {"it would make {} of {}", {to_string(type.element), to_string(from)}},
             "choose a type of the same width, or use Cast");
  return type;
}

Scalar bit_cast_element(const OpView& op, const Index& at) {
  const DType type = op.output_type().element;
  const Scalar given = op.load(0, at), bits = given.type().is_bool() ? cast(kUInt8, given) : given;
  return type.is_bool() ? cast(kBool, bit_cast(kUInt8, bits)) : bit_cast(type, bits);
}

constexpr OpDef kOps[] = {
    {.name = "BitCast", .type = bit_cast_type, .lower = bit_cast_element},
    {.name = "Cast", .type = cast_type, .lower = cast_element},
    {.name = "CastLike",
     .type = cast_like_type,
     .lower = cast_element,
     .type_operands = operands({1})},
};

}  // namespace

std::span<const OpDef> conversion_ops() { return kOps; }

}  // namespace fluorite
