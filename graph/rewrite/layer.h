#pragma once

#include <optional>
#include <vector>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

// A convolution or a matrix product of floats, seen as weights and a bias for each output channel.
struct Layer {
  const Node* product = nullptr;
  size_t weight = 1;  // Which operand.
  size_t axis = 1;    // Of the result's channels.
  size_t channels = 0;
  // How the weight's elements map to channels: `groups` equal parts, in each of which the channel
  // changes every `stride` elements.
  size_t groups = 1, stride = 1;

  bool takes_bias = false;   // As its third operand. Otherwise a bias is an Add after it.
  std::vector<double> bias;  // Empty if there is none.

  size_t channel_of(size_t element, size_t weight_size) const {
    const size_t per_group = channels / groups;
    return element / (weight_size / groups) * per_group + element / stride % per_group;
  }
};

// The layer that computes `result`, if nothing else uses any part of it and its bias is constant.
std::optional<Layer> layer_behind(const LinkedGraph& graph, ValueId result);

// The number that each channel of `result` meets, if `operand` is a constant that varies along no
// other axis and does not stretch it.
std::optional<std::vector<double>> per_channel(const Value& operand, const TensorType& result,
                                               const Layer& layer);

}  // namespace fluorite
