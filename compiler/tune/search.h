#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "schedules/choices.h"

namespace fluorite::tune {

// What scheduling does when it is asked for some knobs.
struct Candidate {
  Choices choices;
  std::string behaviour;  // Candidates for which it is the same are not worth telling apart.
};

// Best-first search of a space of knobs. Candidates differ in one knob from one that has been
// tried, and are ranked by that one's time and the expected effect of the change. The scheduler's
// order of options gives the first guess at each effect, and measurements replace it.
class Search {
 public:
  using Space = std::function<Candidate(const Knobs& wanted)>;

  explicit Search(Space space);

  const Knobs& defaults() const { return defaults_; }

  // Every knob of a candidate that it has not given before, or nothing if there is none left.
  std::optional<Knobs> next();

  // `ratio` is the time over the default's. Without one, the candidate failed.
  void report(const Knobs& knobs, std::optional<double> ratio);

 private:
  using Setting = std::pair<std::string, int>;
  struct Point {
    explicit Point(const Choices& choices, double cost = 0);

    std::vector<Decision> decisions;
    // The knobs that are not at their defaults. The rest then follow any that they depend on.
    Knobs departures;
    std::vector<Setting> moves;  // Not yet taken.
    double cost;                 // The logarithm of the ratio. An estimate, until it is reported.
    bool is_reported = false;
  };

  double cost_after(const Point& point, const Setting& move) const;
  double effect(const Decision& decision, int value) const;
  void learn(const Point& point);

  Space space_;
  Knobs defaults_;
  std::map<Knobs, Point> points_;

  std::map<Setting, double> effects_;
  std::set<std::string> behaviours_;
};

}  // namespace fluorite::tune
