#include "graph/rewrite/emit.h"

#include "graph/onnx/schema.h"
#include "graph/rewrite/constants.h"

namespace fluorite::emit {
namespace {

// `since` is the opset in which the operator's axes became an input.
ValueId with_axes(Patch& patch, const std::string& op_type, int since, ValueId x, const Axes& axes,
                  Attributes attributes = {}) {
  if (axes.empty()) return x;
  const Integers list(axes.begin(), axes.end());
  if (patch.opset() >= since) return patch.add(op_type, {x, integers(patch, list)}, attributes);
  attributes["axes"] = list;
  return patch.add(op_type, {x}, attributes);
}

}  // namespace

ValueId integers(Patch& patch, const Integers& list) {
  return patch.constant(integer_tensor({std::ssize(list)}, list));
}

ValueId integer(Patch& patch, int64_t scalar) {
  return patch.constant(integer_tensor({}, {&scalar, 1}));
}

ValueId scalar(Patch& patch, DType type, double number) {
  return patch.constant(real_tensor(type, {}, {&number, 1}));
}

ValueId cast(Patch& patch, ValueId x, DType type) {
  return patch.add("Cast", {x}, {{"to", int64_t{element_code(type)}}});
}

ValueId transpose(Patch& patch, ValueId x, const Axes& order) {
  if (order.empty()) return x;
  return patch.add("Transpose", {x}, {{"perm", Integers(order.begin(), order.end())}});
}

ValueId squeeze(Patch& patch, ValueId x, const Axes& axes) {
  return with_axes(patch, "Squeeze", 13, x, axes);
}

ValueId unsqueeze(Patch& patch, ValueId x, const Axes& axes) {
  return with_axes(patch, "Unsqueeze", 13, x, axes);
}

ValueId reduce(Patch& patch, const std::string& op_type, ValueId x, const Axes& axes,
               bool keeps_axes) {
  return with_axes(patch, op_type, op_type == "ReduceSum" ? 13 : 18, x, axes,
                   {{"keepdims", int64_t{keeps_axes}}});
}

ValueId reshape(Patch& patch, ValueId x, ValueId target) {
  return patch.add("Reshape", {x, target},
                   patch.opset() >= 14 ? Attributes{{"allowzero", int64_t{1}}} : Attributes());
}

ValueId expand_like(Patch& patch, ValueId x, ValueId other) {
  return patch.add("Expand", {x, patch.add("Shape", {other})});
}

}  // namespace fluorite::emit
