#include "compiler/tune/search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cmath>

namespace fluorite::tune {
namespace {

// A space in which the options for the height depend on the width.
Candidate tile_space(const Knobs& wanted) {
  Choices choices(wanted);
  const int width = choices.choose("width", {2, 4, 3, 1});
  choices.choose("height", counting_down(12 / width));
  choices.choose("unroll", {1, 2, 4, 8});
  choices.choose("order", {0, 1, 2});
  Choices relevant = choices;
  choices.choose("irrelevant", {0, 1});
  return {.choices = choices, .behaviour = fmt::format("{}", relevant.chosen())};
}

// The best point differs from the default in every knob that matters.
double time_of(const Knobs& knobs) {
  const auto distance = [&](const char* knob, int best) {
    return static_cast<double>(std::abs(knobs.at(knob) - best));
  };
  return (1 + 0.2 * distance("width", 3)) * (1 + 0.05 * distance("height", 3)) *
         (1 + 0.1 * distance("unroll", 4)) * (1 + 0.1 * distance("order", 2));
}

TEST(Choices, FallBackOnTheFirstOptionAndSaySo) {
  Choices choices({{"a", 3}, {"b", 9}, {"gone", 1}});
  EXPECT_EQ(choices.choose("a", {1, 3}), 3);
  EXPECT_EQ(choices.choose("b", {4, 5}, [](int value) { return -value; }), 5);
  EXPECT_EQ(choices.choose("a", {7, 8}), 7);
  EXPECT_EQ(choices.chosen(), (Knobs{{"a", 3}, {"b", 5}}));
  EXPECT_EQ(choices.unmet(), (Knobs{{"b", 9}, {"gone", 1}}));
}

TEST(Search, FindsTheBestInAFewTrials) {
  Search search(tile_space);
  double best = HUGE_VAL;
  for (int trial = 0; trial < 40; ++trial) {
    const Knobs knobs = search.next().value();
    best = std::min(best, time_of(knobs));
    search.report(knobs, time_of(knobs) / time_of(search.defaults()));
  }
  EXPECT_EQ(best, 1);
}

TEST(Search, GivesEachBehaviourOnceEvenIfAllFail) {
  Search search(tile_space);
  std::set<std::string> seen = {tile_space({}).behaviour};
  while (const std::optional<Knobs> knobs = search.next()) {
    ASSERT_TRUE(seen.insert(tile_space(*knobs).behaviour).second);
    search.report(*knobs, std::nullopt);
  }
  EXPECT_EQ(seen.size(), (6 + 3 + 4 + 12) * 4 * 3);
}

TEST(Search, GoesOnFromReportsThatItDidNotAskFor) {
  Search search(tile_space);
  const Knobs good = tile_space({{"width", 3}, {"unroll", 4}}).choices.chosen();
  search.report(good, 0.5);
  search.report({{"knob of another release", 1}}, 0.1);
  const Knobs next = search.next().value();
  EXPECT_NE(next, good);
  EXPECT_TRUE(next.at("width") == 3 || next.at("unroll") == 4);
}

}  // namespace
}  // namespace fluorite::tune
