#pragma once

#include <vector>

#include "compiler/cli/model_arguments.h"
#include "ir/program.h"

namespace fluorite {

// Sets of inputs for `model`, which was compiled from `program`, each of other sizes that pass its
// guards. All keep what is `given`; the rest is random.
std::vector<Feeds> make_trials(const Program& program, const loader::Model& model,
                               const Feeds& given);

}  // namespace fluorite
