#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/narrow.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum QuantizedInput : uint8_t { kData, kScale, kZeroPoint };

int64_t block_size(const OpView& op) {
  const int64_t size = op.integer("block_size", 0);
  op.require(size >= 0, {"'block_size' is {}", {size}}, "make it positive, or leave it out");
  return size;
}

bool is_per_tensor(const OpView& op) { return op.input_type(kScale).size() == 1; }

size_t scaled_axis(const OpView& op) {
  return op.axis(op.integer("axis", 1), op.input_type(kData).rank());
}

void check_scales(const OpView& op) {
  const int64_t block = block_size(op);
  if (is_per_tensor(op)) {
    if (op.has_input(kZeroPoint)) require_single_element(op, kZeroPoint);
    return;
  }
  Shape shape = op.input_shape(kData);
  Dim& extent = shape[scaled_axis(op)];
  if (block > 0) extent = ceil_div(extent, block);
  const Shape expected = block > 0 ? shape : Shape{extent};
  require_shape(op, kScale, expected);
  if (op.has_input(kZeroPoint)) require_shape(op, kZeroPoint, expected);
}

// The operands at one element, decoded.
struct ElementOperands {
  Scalar x, scale;
  std::optional<Scalar> zero_point;
};

// Whole blocks get an axis of their own, which spares a division at each element.
Stage map_elements(const OpView& op, const std::function<Scalar(const ElementOperands&)>& map) {
  Shape view = op.input_shape(kData);
  Index at = axes(view.size()), shared;
  if (!is_per_tensor(op)) {
    const size_t axis = scaled_axis(op);
    const int64_t block = block_size(op);
    shared = block == 0 ? Index{at[axis]} : at;
    if (const std::optional<Dim> blocks = exact_quotient(view[axis], block)) {
      view = join({slice(view, 0, axis), {*blocks, block}, slice(view, axis + 1)});
      at = axes(view.size());
      shared = join({slice(at, 0, axis + 1), slice(at, axis + 2)});
    } else if (block > 0) {
      shared[axis] = floor_div(at[axis], block);
    }
  }
  const auto parameter = [&](size_t input) {
    return decode(is_per_tensor(op) ? op.load_single(input) : op.load(input, shared));
  };
  return op.fill(0, view,
                 map({.x = decode(op.load_as(kData, view, at)),
                      .scale = parameter(kScale),
                      .zero_point = op.has_input(kZeroPoint) ? std::optional(parameter(kZeroPoint))
                                                             : std::nullopt}));
}

// Of an attribute that is 0 or absent to ask for the default.
DType chosen_type(const OpView& op, std::string_view name, DType fallback) {
  const int64_t code = op.integer(name, 0);
  return code == 0 ? fallback : element_type(code, describe(op.node()));
}

DType division_type(const OpView& op) {
  const DType type = chosen_type(op, "precision", kFloat32);
  op.require(type.is_float(), {"'precision' is {}", {to_string(type)}},
             "choose a float of 16 bits or more");
  return type;
}

TensorType quantize_type(const OpView& op) {
  check_scales(op);
  division_type(op);
  const DType implied = op.has_input(kZeroPoint) ? op.input_type(kZeroPoint).element : kUInt8;
  const DType type = chosen_type(op, "output_dtype", implied);
  op.require(type == implied || (!op.has_input(kZeroPoint) && type.bits <= 16),
             {"'output_dtype' is {}", {to_string(type)}},
             "choose the zero point's type, of at most 16 bits");
  return {type, op.input_shape(kData)};
}

std::vector<Stage> quantize_stages(const OpView& op, size_t /*output*/) {
  const DType type = op.output_type().element, precision = division_type(op);
  return {map_elements(op, [&](const ElementOperands& given) {
    Scalar y = widen(cast(precision, given.x) / cast(precision, given.scale));
    if (is_any_integer(type)) y = apply(Op::kRound, y);
    // Taking away its negative keeps the sign of a zero.
    if (given.zero_point) y = y - (like(y, 0) - cast(y.type(), *given.zero_point));
    return is_any_integer(type) ? saturate_to(type, y)
                                : cast_any(type, y, {.saturates = op.flag("saturate", true)});
  })};
}

TensorType dequantize_type(const OpView& op) {
  check_scales(op);
  const DType type = chosen_type(op, "output_dtype", op.input_type(kScale).element);
  op.require(type.is_float(), {"its result would be {}", {to_string(type)}},
             "set 'output_dtype' to a float of 16 bits or more");
  return {type, op.input_shape(kData)};
}

std::vector<Stage> dequantize_stages(const OpView& op, size_t /*output*/) {
  return {map_elements(op, [&](const ElementOperands& given) {
    Scalar steps = cast(kFloat32, given.x);
    if (given.zero_point) steps = steps - cast(kFloat32, *given.zero_point);
    return cast(op.output_type().element, steps * cast(kFloat32, given.scale));
  })};
}

std::vector<TensorType> dynamic_quantize_types(const OpView& op) {
  return {{kUInt8, op.input_shape(kData)}, {.element = kFloat32}, {.element = kUInt8}};
}

// Unlike the operator's function body, this gives a tensor of zeros a scale that is not 0.
std::vector<Scalar> dynamic_quantize_elements(const OpView& op) {
  const Dim size = op.input_type(kData).size();
  const Scalar zero = Scalar::constant(kFloat32, 0.0);
  const auto extremum = [&](Op combine) {
    const Reduction all{
        .extents = {size}, .factors = {op.load_as(kData, {size}, axes(1))}, .combine = combine};
    return op.tabulate({}, apply(combine, zero, Scalar::reduced(kFloat32)), all)({});
  };
  const Scalar least = extremum(Op::kMin), most = extremum(Op::kMax);
  const Scalar scale = op.tabulate({}, select(apply(Op::kEqual, least, most), like(zero, 1),
                                              (most - least) / like(zero, UINT8_MAX)))({});
  const Scalar zero_point =
      op.tabulate({}, saturate_to(kUInt8, apply(Op::kRound, zero - least / scale)))({});
  const Scalar x = op.load(kData, axes(op.input_type(kData).rank()));
  return {saturate_to(kUInt8, apply(Op::kRound, x / scale) + cast(kFloat32, zero_point)), scale,
          zero_point};
}

constexpr OpDef kOps[] = {
    {.name = "DequantizeLinear", .type = dequantize_type, .lower = dequantize_stages},
    {.name = "DynamicQuantizeLinear",
     .type = dynamic_quantize_types,
     .lower = dynamic_quantize_elements},
    {.name = "QuantizeLinear", .type = quantize_type, .lower = quantize_stages},
};

}  // namespace

std::span<const OpDef> quantization_ops() { return kOps; }

}  // namespace fluorite
