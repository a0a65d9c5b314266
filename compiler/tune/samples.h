#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/sizes.h"

namespace fluorite::tune {

// `named` gives symbols or axes of inputs, such as "x.2". The rest are typical, or else 1 on a
// first axis and 64 elsewhere. They move if the guards need it. Throws if a name is unknown, or no
// sizes pass.
Sizes make_sample(const std::map<std::string, int64_t>& named, const Program& program);

// With every extent above 1 multiplied by about `factor`, if the guards allow any change.
std::optional<Sizes> scaled(const Sizes& sample, double factor, const Program& program);

}  // namespace fluorite::tune
