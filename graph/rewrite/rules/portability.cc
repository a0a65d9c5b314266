// Respells what other engines do not know, or read differently.

#include "graph/rewrite/convolutions.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

// Engines disagree on output padding that meets automatic padding, or that is a whole stride.
bool is_disputed(const OpView& op, const Geometry& geometry) {
  const Integers extras = list_attribute(op, "output_padding", geometry.rank(), 0);
  const bool is_same = op.attribute<std::string>("auto_pad").value_or("").starts_with("SAME");
  for (size_t axis = 0; axis < extras.size(); ++axis) {
    if (extras[axis] >= (is_same ? 1 : geometry.windows[axis].stride)) return true;
  }
  return op.attribute<Integers>("output_shape").has_value();
}

Rewrite plain_conv_transpose(const LinkedGraph& graph, const Node& node) {
  Patch patch(graph, node);
  ConvolutionWriter writer(graph, patch, node);
  if (node.domain.empty() && !is_disputed(graph.view(node), writer.geometry())) return NoMatch{};
  const bool has_bias = writer.geometry().convention.has_bias;
  const ValueId result = writer.restore_layout(writer.spread(
      writer.channels_first(node.input(0)), has_bias ? node.inputs[2] : std::nullopt));
  return std::move(patch).giving(result);
}

constexpr Rule row(std::string_view root) {
  return {.name = "plain_conv_transpose",
          .root = root,
          .propose = plain_conv_transpose,
          .is_for_export = true};
}

constexpr Rule kRules[] = {
    row("ConvTranspose"),
    row("conv2d_transpose"),
    row("conv2d_transpose_bias"),
    row("conv3d_transpose"),
};

}  // namespace

std::span<const Rule> portability_rules() { return kRules; }

}  // namespace fluorite
