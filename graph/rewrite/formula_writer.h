#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/rewrite/patch.h"

namespace fluorite {

// Turns Dims back into int64 nodes. Each is read from a source that has it, or else computed from
// its parts, down to the symbols of the model's inputs.
class FormulaWriter {
 public:
  FormulaWriter(const LinkedGraph& graph, Patch& patch) : graph_(graph), patch_(patch) {}

  // Sources. Of two that are as good, the earlier is used.
  void offer_elements(ValueId id);
  void offer_shape(ValueId id);
  void offer_inputs_of(const Shape& formulas);
  void offer_operands(const Node& node);

  // Nothing if some symbol has no source. The patch may have gained nodes even so.
  std::optional<ValueId> scalar(const Dim& formula);
  std::optional<ValueId> list(const Shape& formulas);
  // Falls back on the model's inputs, and then throws an Error about the root.
  ValueId required_list(const Shape& formulas);

 private:
  struct Source {
    ValueId value = 0;
    bool is_shape = false;
    Shape entries;
    std::optional<ValueId> list;  // The entries as an int64 vector, once that exists.
  };
  struct Run {
    Source* source = nullptr;
    Integers positions;
  };
  struct NoSource {};

  bool has_source(ValueId id, bool is_shape) const;
  Run longest_run(std::span<const Dim> formulas);
  ValueId list_of(Source& source);
  ValueId read(const Run& run);
  ValueId constant(int64_t number);
  ValueId element(const Dim& formula);
  ValueId polynomial(const Dim& formula);
  ValueId monomial(const Term& term);
  ValueId atom(const Atom& atom);
  ValueId quotient(const Dim& a, const Dim& b);
  ValueId is_zero(const Dim& formula);
  ValueId pieces(std::span<const Dim> formulas);

  const LinkedGraph& graph_;
  Patch& patch_;
  std::vector<Source> sources_;
  bool wants_scalars_ = false;  // Otherwise single elements have the shape [1].
  DimMap<ValueId> written_[2];  // By wants_scalars_.
};

}  // namespace fluorite
