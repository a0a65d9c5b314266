#include <algorithm>
#include <array>
#include <cmath>

#include "graph/rewrite/constants.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

// Keeps a chain of Sums from being copied at each link, and each kernel small.
constexpr size_t kMaxSumOperands = 32;
constexpr int kMaxFiniteProofDepth = 8;

// Whether broadcasting `parts` alone gives the shape of `whole`.
bool span_shape(const LinkedGraph& graph, const std::vector<ValueId>& parts, ValueId whole) {
  const Shape& wanted = graph.type(whole).shape;
  for (size_t from_end = 1; from_end <= wanted.size(); ++from_end) {
    const auto has_it = [&](ValueId part) {
      const Shape& own = graph.type(part).shape;
      return from_end <= own.size() &&
             graph.proves_equal({own[own.size() - from_end]}, {wanted[wanted.size() - from_end]});
    };
    if (std::ranges::none_of(parts, has_it)) return false;
  }
  return true;
}

// The operand of a binary node that is all `number`. Sub and Div take it only as the second.
std::optional<size_t> operand_of(const LinkedGraph& graph, const Node& node, double number) {
  if (is_filled_with(graph, node.input(1), number)) return 1;
  const bool commutes = node.origin.op_type == "Add" || node.origin.op_type == "Mul";
  return commutes && is_filled_with(graph, node.input(0), number) ? std::optional<size_t>(0)
                                                                  : std::nullopt;
}

// One operand of a binary node, in the shape that the other gives it.
Patch keep_operand(const LinkedGraph& graph, const Node& node, size_t kept) {
  Patch patch(graph, node);
  ValueId result = node.input(kept);
  if (!span_shape(graph, {result}, node.output())) {
    result = emit::expand_like(patch, result, node.input(1 - kept));
  }
  return std::move(patch).giving(result);
}

template <int kNeutral>
Rewrite drop_neutral(const LinkedGraph& graph, const Node& node) {
  const std::optional<size_t> neutral = operand_of(graph, node, kNeutral);
  if (!neutral) return NoMatch{};
  return keep_operand(graph, node, 1 - *neutral);
}

bool is_finite(const LinkedGraph& graph, ValueId id, int depth = 0) {
  static constexpr std::array kKeepFinite = {
      "Abs",     "Cos",  "Expand",  "Flatten",   "Gather",   "Identity",
      "Neg",     "Relu", "Reshape", "Sigmoid",   "Sin",      "Slice",
      "Squeeze", "Tanh", "Tile",    "Transpose", "Unsqueeze"};
  const Value& value = graph.value(id);
  if (!value.type.element.is_float()) return true;
  if (value.data)
    return std::ranges::all_of(reals(value), [](double x) { return std::isfinite(x); });
  const Node* node = graph.producer(id);
  if (!node || depth == kMaxFiniteProofDepth) return false;
  if (node->origin.op_type == "Cast") {
    const DType from = graph.input(*node, 0).type.element;
    return !from.is_float() && rounds_well(std::ldexp(1, from.bits), value.type.element);
  }
  return std::ranges::count(kKeepFinite, node->origin.op_type) > 0 &&
         is_finite(graph, node->input(0), depth + 1);
}

Rewrite times_zero(const LinkedGraph& graph, const Node& mul) {
  const std::optional<size_t> zero = operand_of(graph, mul, 0);
  if (!zero) return NoMatch{};
  if (!is_finite(graph, mul.input(1 - *zero))) {
    return NoMatch{"the other factor may be NaN or infinite"};
  }
  return keep_operand(graph, mul, *zero);
}

struct Scaled {
  ValueId variable, factor;
};

std::optional<Scaled> as_scaled(const LinkedGraph& graph, const Node* mul) {
  if (!mul) return std::nullopt;
  if (graph.input(*mul, 1).data) return Scaled{mul->input(0), mul->input(1)};
  if (graph.input(*mul, 0).data) return Scaled{mul->input(1), mul->input(0)};
  return std::nullopt;
}

// a * (b * t) -> t * (a * b).
Rewrite merge_multipliers(const LinkedGraph& graph, const Node& mul) {
  const std::optional<Scaled> outer = as_scaled(graph, &mul);
  const auto inner =
      outer ? as_scaled(graph, graph.sole_producer(outer->variable, "Mul")) : std::nullopt;
  if (!inner) return NoMatch{};
  const Value &a = graph.value(outer->factor), &b = graph.value(inner->factor);
  const size_t limit = std::min(std::max(a.data->size(), b.data->size()), kMaxFoldedBytes);
  const std::optional<Value> merged =
      evaluate_on(mul, {a, b}, static_cast<int64_t>(limit / a.type.element.bytes()));
  if (!merged) return NoMatch{"the merged constant would be large"};
  const DType type = merged->type.element;
  const auto is_sound = [&](double factor) { return rounds_well(factor, type); };
  if (type.is_float() && !std::ranges::all_of(reals(*merged), is_sound)) {
    return NoMatch{"the merged constant would not be finite and normal"};
  }
  Patch patch(graph, mul);
  const ValueId result = patch.add("Mul", {inner->variable, patch.constant(as_tensor(*merged))});
  return std::move(patch).giving(result);
}

Rewrite merge_sums(const LinkedGraph& graph, const Node& sum) {
  Node merged = sum;
  merged.inputs.clear();
  bool has_merged = false;
  size_t count = sum.inputs.size();
  for (const std::optional<ValueId>& operand : sum.inputs) {
    const Node* inner = graph.sole_producer(operand.value(), "Sum");
    if (inner && count + inner->inputs.size() - 1 <= kMaxSumOperands) {
      merged.inputs.insert(merged.inputs.end(), inner->inputs.begin(), inner->inputs.end());
      count += inner->inputs.size() - 1;
      has_merged = true;
    } else {
      merged.inputs.push_back(operand);
    }
  }
  if (!has_merged) return NoMatch{};
  Patch patch(graph, sum);
  const ValueId result = patch.add_copy(std::move(merged));
  return std::move(patch).giving(result);
}

Rewrite drop_sum_zeros(const LinkedGraph& graph, const Node& sum) {
  std::vector<ValueId> kept, zeros;
  for (const std::optional<ValueId>& operand : sum.inputs) {
    (is_filled_with(graph, operand.value(), 0) ? zeros : kept).push_back(*operand);
  }
  if (zeros.empty() && kept.size() > 1) return NoMatch{};
  if (kept.empty()) kept = {zeros.front()};
  Patch patch(graph, sum);
  ValueId result = kept.size() == 1 ? kept[0] : patch.add("Sum", kept);
  for (const ValueId zero : zeros) {
    if (span_shape(graph, kept, sum.output())) break;
    result = emit::expand_like(patch, result, zero);
    kept.push_back(zero);
  }
  return std::move(patch).giving(result);
}

constexpr Rule kRules[] = {
    {.name = "plus_zero", .root = "Add", .propose = drop_neutral<0>},
    {.name = "plus_zero", .root = "Sub", .propose = drop_neutral<0>},
    {.name = "times_one", .root = "Mul", .propose = drop_neutral<1>},
    {.name = "times_one", .root = "Div", .propose = drop_neutral<1>},
    {.name = "times_zero", .root = "Mul", .propose = times_zero},
    {.name = "merge_multipliers", .root = "Mul", .propose = merge_multipliers},
    {.name = "drop_sum_zeros", .root = "Sum", .propose = drop_sum_zeros},
    {.name = "merge_sums", .root = "Sum", .propose = merge_sums},
};

}  // namespace

std::span<const Rule> arithmetic_rules() { return kRules; }

}  // namespace fluorite
