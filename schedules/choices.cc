#include "schedules/choices.h"

namespace fluorite {

int Choices::choose(const std::string& knob, std::vector<int> options) {
  const auto offered_or_first = [&](int64_t value) {
    return std::ranges::count(options, value) > 0 ? static_cast<int>(value) : options.front();
  };
  const auto earlier = std::ranges::find(decisions_, knob, &Decision::knob);
  if (earlier != decisions_.end()) return offered_or_first(earlier->value);

  const auto wanted = wanted_.find(knob);
  const int value = wanted == wanted_.end() ? options.front() : offered_or_first(wanted->second);
  decisions_.push_back({.knob = knob, .options = std::move(options), .value = value});
  return value;
}

Knobs Choices::chosen() const {
  Knobs knobs;
  for (const Decision& decision : decisions_) knobs.emplace(decision.knob, decision.value);
  return knobs;
}

Knobs Choices::unmet() const {
  Knobs knobs;
  std::ranges::set_difference(wanted_, chosen(), std::inserter(knobs, knobs.end()));
  return knobs;
}

std::vector<int> counting_down(int64_t most) {
  std::vector<int> values;
  for (auto value = static_cast<int>(most); value >= 1; --value) values.push_back(value);
  return values;
}

std::vector<int> preferring(int preferred, std::vector<int> others) {
  std::erase(others, preferred);
  others.insert(others.begin(), preferred);
  return others;
}

}  // namespace fluorite
