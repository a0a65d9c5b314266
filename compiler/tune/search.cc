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

}  // namespace

Search::Point::Point(const Choices& choices, double cost)
    : decisions(choices.decisions()), cost(cost) {
  for (const auto& [knob, options, value] : decisions) {
    if (value != options.front()) departures.emplace(knob, value);
    for (const int option : options) {
      if (option != value) moves.emplace_back(knob, option);
    }
  }
}

Search::Search(Space space) : space_(std::move(space)) {
  const auto [choices, behaviour] = space_({});
  behaviours_.insert(behaviour);
  defaults_ = choices.chosen();
  points_.emplace(defaults_, Point(choices)).first->second.is_reported = true;
}

double Search::effect(const Decision& decision, int value) const {
  if (const auto known = effects_.find({decision.knob, value}); known != effects_.end())
    return known->second;
  return kCostOfRank *
         static_cast<double>(std::ranges::find(decision.options, value) - decision.options.begin());
}

double Search::cost_after(const Point& point, const Setting& move) const {
  const Decision& decision = *std::ranges::find(point.decisions, move.first, &Decision::knob);
  const double cost = point.cost + effect(decision, move.second);
  return effects_.contains(move) ? cost - effect(decision, decision.value) + kCostOfRepeating
                                 : cost;
}

std::optional<Knobs> Search::next() {
  struct Step {
    double cost;
    Point* from;
    Setting move;
  };
  std::vector<Step> steps;
  for (auto& [knobs, point] : points_) {
    for (const Setting& move : point.moves)
      steps.push_back({cost_after(point, move), &point, move});
  }
  std::ranges::stable_sort(steps, {}, &Step::cost);

  for (const auto& [cost, from, move] : steps) {
    std::erase(from->moves, move);
    Knobs wanted = from->departures;
    wanted[move.first] = move.second;
    const auto [choices, behaviour] = space_(wanted);
    if (!behaviours_.insert(behaviour).second) continue;
    return points_.emplace(choices.chosen(), Point(choices, cost + kCostOfRepeating)).first->first;
  }
  return std::nullopt;
}

void Search::report(const Knobs& knobs, std::optional<double> ratio) {
  if (knobs == defaults_) return;
  if (!points_.contains(knobs)) {
    const auto [choices, behaviour] = space_(knobs);
    if (choices.chosen() != knobs) return;  // It is from a release with another space.
    behaviours_.insert(behaviour);
    points_.emplace(knobs, Point(choices));
  }
  Point& point = points_.at(knobs);
  point.cost = ratio ? std::log(*ratio) : kCostOfFailure;
  point.is_reported = true;
  learn(point);
}

// Compares the point with each reported one from which a single move leads to it.
void Search::learn(const Point& point) {
  for (const auto& [knobs, other] : points_) {
    if (!other.is_reported) continue;
    Knobs extra;
    std::ranges::set_difference(point.departures, other.departures,
                                std::inserter(extra, extra.end()));
    if (extra.size() != 1) continue;
    const auto& [knob, value] = *extra.begin();
    Knobs moved = other.departures;
    moved[knob] = value;
    const auto before = std::ranges::find(other.decisions, knob, &Decision::knob);
    if (moved != point.departures || before == other.decisions.end()) continue;

    const double seen = effect(*before, before->value) + point.cost - other.cost;
    const auto [held, is_new] = effects_.emplace(Setting(knob, value), seen);
    if (!is_new) held->second = (held->second + seen) / 2;
  }
}

}  // namespace fluorite::tune
