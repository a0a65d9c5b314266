#include "compiler/tune/search.h"

#include <cmath>

namespace fluorite::tune {
namespace {

// What each place down a list of options is guessed to cost.
constexpr double kCostOfRank = 0.004;
// A setting that made no difference beyond noise should wait behind those not yet tried.
constexpr double kCostOfRepeating = 0.025;
// As if ten times slower, so that a failure's neighbours come last.
constexpr double kCostOfFailure = 2.3;

// Knobs at their defaults are left out, so that they follow any that they depend on.
Knobs departures(const std::vector<Decision>& decisions) {
  Knobs knobs;
  for (const Decision& decision : decisions) {
    if (decision.value != decision.options.front()) knobs.emplace(decision.knob, decision.value);
  }
  return knobs;
}

}  // namespace

Search::Search(Space space) : space_(std::move(space)) {
  const auto [choices, behaviour] = space_({});
 behaviours_.insert(behaviour);
  defaults_ = choices.chosen();
  points_.emplace(defaults_, Point{.decisions = choices.decisions(), .is_reported = true});
}

double Search::effect(const Decision& decision, int value) const {
  if (const auto known = effects_.find({decision.knob, value}); known != effects_.end())
    return known->second;
  return kCostOfRank *
         static_cast<double>(std::ranges::find(decision.options, value) - decision.options.begin());
}

std::optional<Knobs> Search::next() {
  while (true) {
    std::pair<const Point*, Setting> best;
    double least = INFINITY;
    for (const auto& [knobs, point] : points_) {
      for (const Decision& decision : point.decisions) {
        for (const int value : decision.options) {
          const Setting setting(decision.knob, value);
          const double change = effects_.contains(setting) ? effect(decision, value) - effect(decision, decision.value) + kCostOfRepeating
                                                           : effect(decision, value);
          const double cost = point.cost + change;
          if (cost >= least || value == decision.value || followed_.contains({&point, setting}))
            continue;
          least = cost;
          best = {&point, setting};
        }
      }
    }
    if (!best.first) return std::nullopt;
    followed_.insert(best);

    Knobs wanted = departures(best.first->decisions);
    wanted[best.second.first] = best.second.second;
    const auto [choices, behaviour] = space_(wanted);
    if (!behaviours_.insert(behaviour).second) continue;
    points_.emplace(choices.chosen(), Point{.decisions = choices.decisions(), .cost = least + kCostOfRepeating});
    return choices.chosen();
  }
}

void Search::report(const Knobs& knobs, std::optional<double> ratio) {
  if (knobs == defaults_) return;
  if (!points_.contains(knobs)) {
    const auto [choices, behaviour] = space_(knobs);
    if (choices.chosen() != knobs) return;  // It is from a release with another space.
    behaviours_.insert(behaviour);
 points_[knobs].decisions = choices.decisions();
  }
  Point& point = points_[knobs];
  point.cost = ratio ? std::log(*ratio) : kCostOfFailure;
  point.is_reported = true;
  learn(point);
}

// Compares the point with each reported one that lacks just one of its departures.
void Search::learn(const Point& point) {
  const Knobs own = departures(point.decisions);
  for (const auto& [knobs, other] : points_) {
    if (!other.is_reported) continue;
    Knobs extra;
    std::ranges::set_difference(own, departures(other.decisions),
                                std::inserter(extra, extra.end()));
    if (extra.size() != 1) continue;
    const auto& [knob, value] = *extra.begin();
    Knobs changed = departures(other.decisions);
    changed[knob] = value;
    const auto before = std::ranges::find(other.decisions, knob, &Decision::knob);
    if (changed != own || before == other.decisions.end()) continue;

    const double seen = effect(*before, before->value) + point.cost - other.cost;
    const auto [held, is_new] = effects_.emplace(Setting(knob, value), seen);
    if (!is_new) held->second = (held->second + seen) / 2;
  }
}

}  // namespace fluorite::tune
