#include "graph/rewrite/convolutions.h"

#include <algorithm>
#include <numeric>

#include "graph/op_def.h"
#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"

namespace fluorite {
namespace {

constexpr size_t kWeight = 1;
constexpr int kOpsetOfComputedPads = 11;

// 0, 1 and so on, but for `first`.
Axes order_starting(const Axes& first, size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::copy(first, order.begin());
  return order;
}

}  // namespace

ConvolutionWriter::ConvolutionWriter(const LinkedGraph& graph, Patch& patch, const Node& node)
    : patch_(patch),
      node_(node),
      geometry_(find_operator(node)->geometry(graph.view(node))),
      formulas_(graph, patch) {
  const bool transposed = geometry_.convention.transposed;
  const Shape& fine = transposed ? geometry_.outputs : geometry_.inputs;
  const Shape& coarse = transposed ? geometry_.inputs : geometry_.outputs;
  for (size_t axis = 0; axis < geometry_.rank(); ++axis) {
    const Window& window = geometry_.windows[axis];
    covered_.push_back((coarse[axis] - 1) * window.stride +
                       (geometry_.taps[axis] - 1) * window.dilation + 1);
    before_.push_back(window.pad);
    after_.push_back(graph.graph().facts.simplify(covered_[axis] - window.pad - fine[axis]));
  }
  formulas_.offer_operands(node);
}

ValueId ConvolutionWriter::channels_first(ValueId x) {
  if (!geometry_.convention.channels_last) return x;
  Axes order = order_starting({}, geometry_.rank() + 2);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return emit::transpose(patch_, x, order);
}

ValueId ConvolutionWriter::restore_layout(ValueId x) {
  if (!geometry_.convention.channels_last) return x;
  Axes order = order_starting({}, geometry_.rank() + 2);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return emit::transpose(patch_, x, order);
}

Attributes ConvolutionWriter::attributes() const {
  Integers strides, dilations;
  for (const Window& window : geometry_.windows) {
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
  }
  return {{"strides", strides}, {"dilations", dilations}, {"group", geometry_.convention.groups}};
}

// From the fine grid to what the windows cover, or with a sign of -1 back.
ValueId ConvolutionWriter::pad(ValueId x, int64_t sign) {
  Shape amounts = join({{0, 0}, before_, {0, 0}, after_});
  if (amounts == Shape(amounts.size(), 0)) return x;
  for (Dim& amount : amounts) amount *= sign;
  const auto is_constant = [](const Dim& amount) { return amount.constant().has_value(); };
  if (patch_.opset() >= kOpsetOfComputedPads || !std::ranges::all_of(amounts, is_constant)) {
    return patch_.add("Pad", {x, formulas_.required_list(amounts)});
  }
  Integers list;
  for (const Dim& amount : amounts) list.push_back(*amount.constant());
  return patch_.add("Pad", {x}, {{"pads", list}});
}

ValueId ConvolutionWriter::gather(ValueId fine) {
  return patch_.add("Conv", {pad(fine, 1), node_.input(kWeight)}, attributes());
}

ValueId ConvolutionWriter::spread(ValueId coarse, std::optional<ValueId> bias) {
  const size_t rank = geometry_.rank();
  std::vector<ValueId> operands = {coarse, node_.input(kWeight)};
  Attributes settings = attributes();
  Integers pads(2 * rank), extras(rank);
  bool attributes_suffice = true;
  for (size_t axis = 0; axis < rank; ++axis) {
    const std::optional<int64_t> before = before_[axis].constant(), after = after_[axis].constant();
    attributes_suffice &= before && after && -*after < geometry_.windows[axis].stride;
    pads[axis] = before.value_or(0);
    pads[rank + axis] = std::max<int64_t>(after.value_or(0), 0);
    extras[axis] = pads[rank + axis] - after.value_or(0);
  }
  if (attributes_suffice) {
    settings["pads"] = pads;
    if (extras != Integers(rank)) settings["output_padding"] = extras;
    if (bias) operands.push_back(*bias);
    return patch_.add("ConvTranspose", operands, settings);
  }
  const ValueId sums = pad(patch_.add("ConvTranspose", operands, settings), -1);
  if (!bias) return sums;
  Axes spatial(rank);
  std::iota(spatial.begin(), spatial.end(), 1);
  return patch_.add("Add", {sums, emit::unsqueeze(patch_, *bias, spatial)});
}

// A Conv in which the batch is the channels, and the coarse grid is the kernel.
ValueId ConvolutionWriter::correlate(ValueId fine, ValueId coarse) {
  const Convention& convention = geometry_.convention;
  const Dim &batch = geometry_.batch, groups = convention.groups;
  const Dim& per_group =
      convention.transposed ? geometry_.features_per_group : geometry_.channels_per_group;
  const auto reshape = [&](ValueId x, const Shape& leading) {
    return emit::reshape(patch_, x, formulas_.required_list(join({leading, covered_})));
  };
  const Axes swapped = order_starting({1, 0}, geometry_.rank() + 2);
  ValueId data = pad(fine, 1);
  if (groups == 1) {
    data = emit::transpose(patch_, data, swapped);
  } else {
    data = reshape(data, {batch, groups, per_group});
    data = emit::transpose(patch_, data, order_starting({2, 1, 0}, geometry_.rank() + 3));
    data = reshape(data, {per_group, groups * batch});
  }
  Attributes settings = attributes();
  std::swap(settings["strides"], settings["dilations"]);
  const ValueId kernel = emit::transpose(patch_, coarse, swapped);
  return emit::transpose(patch_, patch_.add("Conv", {data, kernel}, settings), swapped);
}

}  // namespace fluorite
