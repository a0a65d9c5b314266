#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "ir/dim.h"

namespace fluorite {

// A value for each of the symbols a and b, and for axis 0.
using Point = std::array<int64_t, 3>;

// An expression built twice: as a Dim, and in plain integer arithmetic.
struct Formula {
  Dim dim;
  std::function<std::optional<int64_t>(const Point&)> plain;  // Nothing after a division by zero.
};

class FormulaMaker {
 public:
  enum class Leaves : uint8_t { kSymbols, kSymbolsAndAxis };

  FormulaMaker(uint32_t seed, Leaves leaves) : random_(seed), leaves_(leaves) {}

  Formula number(int depth);
  Formula condition(int depth);

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  Formula leaf();

  std::mt19937 random_;
  Leaves leaves_;
};

// Every point whose symbols lie in [least, most] and whose axis lies in [0, axis_extent).
std::vector<Point> grid(int64_t least, int64_t most, int64_t axis_extent = 1);

int64_t value_at(const Dim& dim, const Point& point);

}  // namespace fluorite
