#include "compiler/verify/prefix.h"

#include <set>
#include <span>

namespace fluorite {
namespace {

void add_reads(std::span<const Node> nodes, std::set<ValueId>& reads) {
  for (const Node& node : nodes) {
    for (const std::optional<ValueId>& id : node.inputs) {
      if (id) reads.insert(*id);
    }
    for (const Body& body : node.bodies) {
      add_reads(body.nodes, reads);
      reads.insert(body.outputs.begin(), body.outputs.end());
    }
  }
}

}  // namespace

OnnxGraph prefix_of(OnnxGraph model, size_t count) {
  std::set<ValueId> needed(model.outputs.begin(), model.outputs.end());
  add_reads(std::span(model.nodes).subspan(count), needed);
  model.nodes.resize(count);
  model.outputs.clear();
  model.splits_sequence_outputs = true;
  for (const Node& node : model.nodes) {
    for (const std::optional<ValueId>& id : node.outputs) {
      if (id && needed.contains(*id)) model.outputs.push_back(*id);
    }
  }
  return model;
}

}  // namespace fluorite
