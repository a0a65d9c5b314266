#pragma once

#include "graph/ops/geometry.h"
#include "graph/rewrite/formula_writer.h"

namespace fluorite {

// A convolution's windows join a fine grid to a coarse one, through one weight: Conv gathers the
// fine one, and ConvTranspose spreads the coarse one. Given a node in any spelling, this writes
// each of the three contractions in standard operators, with channels first.
class ConvolutionWriter {
 public:
  ConvolutionWriter(const LinkedGraph& graph, Patch& patch, const Node& node);

  const Geometry& geometry() const { return geometry_; }

  // Between the node's layout and channels first.
  ValueId channels_first(ValueId x);
  ValueId restore_layout(ValueId x);

  ValueId gather(ValueId fine);
  ValueId spread(ValueId coarse, std::optional<ValueId> bias = {});
  // Sums over the batch and the positions, to the weight's shape.
  ValueId correlate(ValueId fine, ValueId coarse);

 private:
  Attributes attributes() const;
  ValueId pad(ValueId x, int64_t sign);

  Patch& patch_;
  const Node& node_;
  Geometry geometry_;
  FormulaWriter formulas_;
  // How far the windows reach before and after the fine grid. Negative where they stop short.
  Shape before_, after_;
  Shape covered_;  // The extents that they span.
};

}  // namespace fluorite
