#include "ir/stage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <unordered_map>

namespace fluorite {
namespace {

std::string access_text(const Access& access) {
  return fmt::format("b{}[{}]", access.buffer, to_string(access.address()));
}

std::string condition_text(const Dim& when) {
  return when == 1 ? "" : fmt::format(" if {}", to_string(when));
}

std::string number_text(const Number& number) {
  const double* real = std::get_if<double>(&number);
  if (real && std::isnan(*real)) return fmt::format("nan({:x})", std::bit_cast<uint64_t>(*real));
  return std::visit([](auto value) { return fmt::to_string(value); }, number);
}

std::string node_text(const ScalarNode& node, const std::vector<std::string>& operands) {
  if (node.op == Op::kConstant) return number_text(node.number);
  if (node.op == Op::kDim) return to_string(node.dim);
  if (!node.access) return fmt::format("{}({})", to_string(node.op), fmt::join(operands, ", "));
  const std::string offset = operands.empty() ? "" : fmt::format(" offset by {}", operands[0]);
  return access_text(*node.access) + offset + condition_text(node.dim);
}

}  // namespace

Scalar Reduction::term() const {
  return std::accumulate(factors.begin() + 1, factors.end(), factors.front(),
                         [&](const Scalar& a, const Scalar& b) { return apply(multiply, a, b); });
}

Scalar Reduction::next() const {
  const Scalar one = term();
  return form == Form::kPlace ? one : apply(combine, Scalar::reduced(one.type()), one);
}

Scalar Reduction::identity() const {
  const DType type = factors.front().type();
  if (combine == Op::kAdd || combine == Op::kMul) {
    return Scalar::constant(type, int64_t{combine == Op::kMul});
  }
  const bool is_least = combine == Op::kMax;
  if (type.is_float()) return Scalar::constant(type, is_least ? -HUGE_VAL : HUGE_VAL);
  const int64_t least = type.is_signed_integer() ? INT64_MIN >> (64 - type.bits) : 0;
  return Scalar::constant(type, is_least ? least : ~least);
}

StageKind Stage::kind() const {
  if (!reduction) return StageKind::kGather;
  if (reduction->form != Reduction::Form::kTotal) return StageKind::kIrregular;
  return reduction->windows.empty() ? StageKind::kReduce : StageKind::kContract;
}

const Reduction& Stage::sum() const {
  if (!reduction) throw std::logic_error("expected that the stage has a reduction");
  return *reduction;
}

Shape Stage::all_extents() const {
  Shape all = extents;
  if (reduction) all.insert(all.end(), reduction->extents.begin(), reduction->extents.end());
  return all;
}

std::vector<Scalar> Stage::roots() const {
  std::vector<Scalar> all = {value};
  if (reduction) all.insert(all.end(), reduction->factors.begin(), reduction->factors.end());
  if (reduction && reduction->target) all.push_back(*reduction->target);
  return all;
}

std::vector<Scalar> Stage::loads() const {
  std::vector<Scalar> nodes = nodes_of(roots());
  std::erase_if(nodes, [](const Scalar& node) { return node->op != Op::kLoad; });
  return nodes;
}

std::vector<BufferId> Stage::buffers_read() const {
  std::vector<BufferId> buffers;
  for (const Scalar& load : loads()) {
    const BufferId buffer = load->loaded().buffer;
    if (std::ranges::find(buffers, buffer) == buffers.end()) buffers.push_back(buffer);
  }
  return buffers;
}

Stage transform_scalars(Stage stage, const std::function<Scalar(ScalarNode)>& change) {
  stage.value = transform(stage.value, change);
  if (stage.reduction) {
    for (Scalar& factor : stage.reduction->factors) factor = transform(factor, change);
    if (std::optional<Scalar>& target = stage.reduction->target)
      target = transform(*target, change);
  }
  return stage;
}

Stage transform_dims(Stage stage, const std::function<Dim(const Dim&)>& change) {
  for (Dim& extent : stage.extents) extent = change(extent);
  stage.value = transform_dims(stage.value, change);
  stage.store = transform_dims(std::move(stage.store), change);
  stage.when = change(stage.when);
  stage.active = change(stage.active);
  if (std::optional<Reduction>& reduction = stage.reduction) {
    for (Dim& extent : reduction->extents) extent = change(extent);
    for (Scalar& factor : reduction->factors) factor = transform_dims(factor, change);
    if (reduction->target) reduction->target = transform_dims(*reduction->target, change);
    reduction->when = change(reduction->when);
    for (Window& window : reduction->windows) window.pad = change(window.pad);
  }
  return stage;
}

Facts facts_inside(const Stage& stage, const Facts& outer) {
  Facts facts = Facts::within(outer);
  facts.assume(stage.active);
  // A reduction may be empty while its stage is not, so its axes and loads prove nothing.
  facts.assume_axes(facts.simplify(stage.extents));
  if (stage.when != 1) return facts;
  for (const Scalar& node : nodes_of({stage.value})) {
    if (!node->access || node->dim != 1) continue;
    for (const Dim& extent : node->access->shape) facts.assume_not_empty(facts.simplify(extent));
  }
  return facts;
}

Stage simplify(const Stage& stage, const Facts& outer) {
  DimRewriter outside = outer.simplifier();
  const Stage current = transform_dims(stage, std::ref(outside));
  const Facts facts = facts_inside(current, outer);
  DimRewriter inside = facts.simplifier();
  Stage simpler = transform_dims(current, std::ref(inside));
  // The facts hold only if the stage has work, so they cannot be trusted to say whether it has.
  simpler.active = current.active;
  for (size_t axis = 0; axis < current.extents.size(); ++axis) {
    if (simpler.extents[axis] == current.extents[axis]) continue;
    simpler.active = both(simpler.active, less(0, current.extents[axis]));
  }
  return simpler;
}

std::string to_string(const Stage& stage) {
  const std::string condition = condition_text(both(stage.active, stage.when));
  std::string text = fmt::format("for {}{}\n", to_string(stage.extents), condition);
  std::unordered_map<const ScalarNode*, std::string> names;
  const auto names_of = [&](const std::vector<Scalar>& scalars) {
    std::vector<std::string> list;
    for (const Scalar& scalar : scalars) list.push_back(names.at(&*scalar));
    return list;
  };
  const auto define = [&](const std::vector<Scalar>& roots) {
    for (const Scalar& node : nodes_of(roots)) {
      const std::string name = fmt::format("v{}", names.size());
      if (!names.emplace(&*node, name).second) continue;
      text += fmt::format("  {}: {} = {}\n", name, to_string(node.type()),
                          node_text(*node, names_of(node->operands)));
    }
  };

  if (const std::optional<Reduction>& reduction = stage.reduction) {
    define(reduction->factors);
    constexpr std::array kForms = {"all", "in turn", "into place", "by replacing with"};
    text += fmt::format(
        "  {} {} {} over {}{}\n", to_string(reduction->combine),
        kForms.at(static_cast<size_t>(reduction->form)),
        fmt::join(names_of(reduction->factors), reduction->multiply == Op::kMul ? " * " : " . "),
        to_string(reduction->extents), condition_text(reduction->when));
    if (const std::optional<Scalar>& target = reduction->target) {
      define({*target});
      text += fmt::format("    at {}\n", names.at(&**target));
    }
    for (const Window& window : reduction->windows) {
      text += fmt::format("    {} stride {} dilation {} pad {}\n",
                          window.transposed ? "transposed" : "window", window.stride,
                          window.dilation, to_string(window.pad));
    }
  }
  define({stage.value});
  return text + fmt::format("  {} = {}\n", access_text(stage.store), names.at(&*stage.value));
}

}  // namespace fluorite
