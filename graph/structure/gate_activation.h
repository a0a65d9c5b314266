#pragma once

#include <string>
#include <vector>

#include "graph/structure/composer.h"

namespace fluorite {

// One of the functions that a recurrent operator lists in 'activations'.
struct GateActivation {
  std::string name;
  std::vector<double> parameters;  // Alpha and beta, as far as it has them.

  ValueId apply(Composer& c, ValueId x) const;
  bool operator==(const GateActivation&) const = default;
};

// As many as `defaults` for each direction.
std::vector<GateActivation> read_activations(const OpView& op,
                                             const std::vector<std::string>& defaults,
                                             size_t directions);

}  // namespace fluorite
