#include "graph/onnx/schema.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

// How many binary digits the type holds exactly, beside the sign.
int digits(DType type) {
  if (type.is_bool()) return 1;
  if (type.is_integer()) return type.bits - (type.is_signed_integer() ? 1 : 0);
  if (type == kBFloat16) return 8;
  if (type == kFloat16) return 11;
  return type == kFloat32 ? 24 : 53;
}

bool holds_every_value(DType holder, DType source) {
  if (holder == source) return true;
  if (source.is_float()) return holder.is_float() && holder.bits > source.bits;
  const bool holds_sign =
      !source.is_signed_integer() || holder.is_signed_integer() || holder.is_float();
  return holds_sign && digits(holder) >= digits(source);
}

// Each step keeps the low bits.
bool narrow_in_turn(DType source, DType middle, DType result) {
  return source.is_integer() && middle.is_integer() && result.is_integer() &&
         source.bits >= middle.bits && middle.bits >= result.bits;
}

Patch cast_from(const LinkedGraph& graph, const Node& cast, ValueId source) {
  Patch patch(graph, cast);
  const DType type = graph.output(cast).type.element;
  if (graph.type(source).element == type) return std::move(patch).giving(source);
  // The others say how a narrow type is rounded.
  auto attributes = cast.attributes;
  attributes["to"] = int64_t{element_code(type)};
  const ValueId result = patch.add("Cast", {source}, std::move(attributes));
  return std::move(patch).giving(result);
}

// A CastLike that does convert becomes a Cast, which does not keep its second operand alive.
Rewrite redundant_cast(const LinkedGraph& graph, const Node& cast) {
  const bool converts = graph.input(cast, 0).type.element != graph.output(cast).type.element;
  if (converts && cast.origin.op_type == "Cast") return NoMatch{};
  return cast_from(graph, cast, cast.input(0));
}

Rewrite merge_casts(const LinkedGraph& graph, const Node& cast) {
  const Node* inner = graph.producer(cast.input(0), "Cast");
  if (!inner) return NoMatch{};
  const DType source = graph.input(*inner, 0).type.element;
  const DType middle = graph.output(*inner).type.element, result = graph.output(cast).type.element;
  if (source.is_narrow() || middle.is_narrow()) return NoMatch{"a narrow type is involved"};
  if (!holds_every_value(middle, source) && middle != result &&
      !narrow_in_turn(source, middle, result)) {
    return NoMatch{"the first cast changes some values"};
  }
  return cast_from(graph, cast, inner->input(0));
}

constexpr Rule kRules[] = {
    {.name = "redundant_cast", .root = "Cast", .propose = redundant_cast},
    {.name = "redundant_cast", .root = "CastLike", .propose = redundant_cast},
    {.name = "merge_casts", .root = "Cast", .propose = merge_casts},
};

}  // namespace

std::span<const Rule> cast_rules() { return kRules; }

}  // namespace fluorite
