#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fluorite {

using Knobs = std::map<std::string, int64_t>;

struct Decision {
  std::string knob;
  std::vector<int> options;  // The most promising first.
  int value = 0;
};

// A scheduler states each of its decisions as a call to `choose`, and later options may depend on
// earlier answers. That is all there is to a space of schedules: the tuner learns it by scheduling.
class Choices {
 public:
  explicit Choices(Knobs wanted = {}) : wanted_(std::move(wanted)) {}

  // The wanted value if it is an option, and otherwise the first. Stages of one kernel that ask for
  // the same knob get the same answer, if they offer it.
  int choose(const std::string& knob, std::vector<int> options);

  // The same, with the options in order of `cost`.
  template <typename Cost>
  int choose(const std::string& knob, std::vector<int> options, const Cost& cost) {
    std::ranges::stable_sort(options, {}, cost);
    return choose(knob, std::move(options));
  }

  const std::vector<Decision>& decisions() const { return decisions_; }
  Knobs chosen() const;
  // The wanted knobs that were never asked for, or whose values were not on offer.
  Knobs unmet() const;

 private:
  Knobs wanted_;
  std::vector<Decision> decisions_;
};

// `most`, and so on down to 1.
std::vector<int> counting_down(int64_t most);

// `preferred`, and then the `others` that differ from it.
std::vector<int> preferring(int preferred, std::vector<int> others);

}  // namespace fluorite
