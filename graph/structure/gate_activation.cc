#include "graph/structure/gate_activation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// With its default parameters. Exporters differ in their capitals.
GateActivation named(const OpView& op, const std::string& name) {
  static const GateActivation known[] = {{"Affine", {1, 0}},
                                         {"Elu", {1}},
                                         {"HardSigmoid", {0.2F, 0.5}},
                                         {"LeakyRelu", {0.01F}},
                                         {"Relu"},
                                         {"ScaledTanh", {1, 1}},
                                         {"Sigmoid"},
                                         {"Softplus"},
                                         {"Softsign"},
                                         {"Tanh"},
                                         {"ThresholdedRelu", {1}}};
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const GateActivation& one : known) {
    if (std::ranges::equal(one.name, name, {}, lower, lower)) return one;
  }
  op.reject({.cause = fmt::format("it has the activation '{}'", name),
             .remedy = fmt::format(
                 "use one of {}",
                 fmt::join(known | std::views::transform(&GateActivation::name), ", "))});
}

}  // namespace

ValueId GateActivation::apply(Composer& c, ValueId x) const {
  const auto times = [&](ValueId y, size_t k) { return c("Mul", {y, c.like(y, parameters[k])}); };
  if (name == "Affine") return c("Add", {times(x, 0), c.like(x, parameters[1])});
  if (name == "ScaledTanh") return times(c("Tanh", {times(x, 1)}), 0);
  if (parameters.empty()) return c(name, {x});
  if (parameters.size() == 1) return c(name, {x}, {{"alpha", parameters[0]}});
  return c(name, {x}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
}

std::vector<GateActivation> read_activations(const OpView& op,
                                             const std::vector<std::string>& defaults,
                                             size_t directions) {
  const size_t count = directions * defaults.size();
  std::vector<std::string> names = defaults;
  names.insert(names.end(), defaults.begin(), defaults.end());
  names = op.attribute<std::vector<std::string>>("activations").value_or(names);
  // RNN's default lists two even for one direction, and exporters copy that.
  if (names.size() != 2 * defaults.size()) require_length(op, "activations", names.size(), count);

  // Each function takes the next alpha and the next beta only if it has a use for them.
  const std::array given = {
      op.attribute<std::vector<double>>("activation_alpha").value_or(std::vector<double>()),
      op.attribute<std::vector<double>>("activation_beta").value_or(std::vector<double>())};
  std::array<size_t, 2> taken = {};
  std::vector<GateActivation> activations;
  for (const std::string& name : names | std::views::take(count)) {
    std::vector<double>& parameters = activations.emplace_back(named(op, name)).parameters;
    for (size_t k = 0; k < parameters.size(); ++k) {
      if (taken.at(k) < given.at(k).size()) parameters[k] = given.at(k)[taken.at(k)++];
    }
  }
  return activations;
}

}  // namespace fluorite
