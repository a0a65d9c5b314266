// Exporters write a 1-D convolution as a 2-D one between an Unsqueeze and a Squeeze.

#include <fmt/format.h>

#include "graph/rewrite/constants.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

constexpr size_t kRank = 4, kFirstSpatial = 2;

// What each list says of a spatial axis along which nothing happens.
constexpr std::pair<const char*, int64_t> kIdleEntries[] = {
    {"dilations", 1},    {"kernel_shape", 1}, {"strides", 1},
    {"output_shape", 1}, {"pads", 0},         {"output_padding", 0},
};

std::optional<size_t> only_axis(const OpView& op) {
  const std::optional<Integers> axes = op.integers("axes", 1);
  if (!axes || axes->size() != 1) return std::nullopt;
  return op.axis(axes->front(), kRank);
}

// Lists alternate between the two spatial axes. Names the one that does something along `idle`.
const char* drop_spatial_axis(Attributes& attributes, size_t idle) {
  for (const auto& [name, idle_entry] : kIdleEntries) {
    const auto found = attributes.find(name);
    if (found == attributes.end()) continue;
    const Integers& entries = std::get<Integers>(found->second);
    Integers kept;
    for (size_t k = 0; k < entries.size(); ++k) {
      if (k % 2 != idle) {
        kept.push_back(entries[k]);
      } else if (entries[k] != idle_entry) {
        return name;
      }
    }
    found->second = kept;
  }
  return nullptr;
}

Rewrite conv1d(const LinkedGraph& graph, const Node& squeeze) {
  const Node* conv = graph.producer(squeeze.input(0), "Conv");
  if (!conv) conv = graph.producer(squeeze.input(0), "ConvTranspose");
  const Node* unsqueeze = conv ? graph.producer(conv->input(0), "Unsqueeze") : nullptr;
  if (!unsqueeze || graph.output(*conv).type.rank() != kRank) return NoMatch{};
  if (graph.use_count(conv->input(0)) > 1 || graph.use_count(squeeze.input(0)) > 1) {
    return NoMatch{"a 2-D value has another use"};
  }
  const std::optional<size_t> axis = only_axis(graph.view(squeeze));
  if (!axis || axis != only_axis(graph.view(*unsqueeze))) {
    return NoMatch{"Unsqueeze and Squeeze do not name one and the same axis"};
  }
  const size_t last_allowed = conv->origin.op_type == "Conv" ? kFirstSpatial : kRank - 1;
  if (*axis < kFirstSpatial || *axis > last_allowed) return NoMatch{"no exporter adds that axis"};
  const Value& weight = graph.input(*conv, 1);
  if (!weight.data) return NoMatch{"the weight is not a constant"};
  if (weight.type.shape[*axis] != 1) return NoMatch{"the kernel extends along the added axis"};

  Node flat = *conv;
  if (const char* list = drop_spatial_axis(flat.attributes, *axis - kFirstSpatial)) {
    return NoMatch{fmt::format("'{}' acts along the added axis", list)};
  }
  Tensor flat_weight = as_tensor(weight);
  flat_weight.shape.erase(flat_weight.shape.begin() + static_cast<ptrdiff_t>(*axis));
  Patch patch(graph, squeeze);
  flat.inputs[0] = unsqueeze->input(0);
  flat.inputs[1] = patch.constant(flat_weight, weight.name);
  const ValueId result = patch.add_copy(std::move(flat));
  return std::move(patch).giving(result);
}

constexpr Rule kRules[] = {
    {.name = "conv1d", .root = "Squeeze", .propose = conv1d},
};

}  // namespace

std::span<const Rule> conv1d_rules() { return kRules; }

}  // namespace fluorite
