#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/device.h"
#include "generators/routine.h"

namespace fluorite {

// The value of each of a stage's axes, as int32.
using Point = std::vector<Halide::Expr>;

// Declares a routine's arguments in Halide, and gives its Dims and Scalars as Exprs of them.
// Buffers are flat, so a schedule is free to visit points in any order that it can write as an
// RDom.
class Translator {
 public:
  // Gives an Expr to use in place of a node, such as a staged copy of a load, or an undefined one.
  using Override = std::function<Halide::Expr(const Scalar& node)>;

  Translator(const Routine& routine, Device device);

  // Buffers 1 and up, then the integers.
  std::vector<Halide::Argument> arguments() const;

  // Buffer 0. Its elements are undefined until an update stores them.
  Halide::Func output() const { return output_; }

  Halide::Expr index(const Dim& dim, const Point& at = {}) const;
  Halide::Expr condition(const Dim& dim, const Point& at) const;

  // Touches memory only where `guard`, if there is one, holds.
  Halide::Expr value(const Scalar& scalar, const Point& at, const Override& override = {},
                     const Halide::Expr& guard = {}) const;

  // The element `offset` past the start of what `load` reads.
  Halide::Expr element(const Scalar& load, const Halide::Expr& offset) const;

  // The stage's value, given its reduction's result.
  Halide::Expr finish(const Stage& stage, const Point& at, const Halide::Expr& sum) const;

  // Adds an update that stores `value` for each point of `domain` where the stage's `when` holds.
  // `at` gives the stage's axes in terms of the domain.
  //
  // Start every range of a domain at 0. Halide 21's simplifier takes one too many from the bound of
  // a loop variable that has an upper bound and no lower, and then drops tests that are needed.
  Halide::Stage store(const Stage& stage, const Point& at, const Halide::Expr& value,
                      Halide::RDom domain);

 private:
  Halide::Expr integer(const Dim& dim, const Point& at, Halide::Type type) const;
  Halide::Expr atom(const Atom& atom, const Point& at, Halide::Type type) const;

  Device device_;
  Halide::Func output_{"output"};
  std::vector<Halide::ImageParam> buffers_;  // The first is a placeholder.
  std::vector<Halide::Param<int64_t>> integers_;
};

// `load`, which touches memory only where `condition` holds and is zero elsewhere.
Halide::Expr only_if(const Halide::Expr& condition, const Halide::Expr& load);

// An address plus an offset that comes from data.
Halide::Expr moved(const Halide::Expr& address, const Halide::Expr& offset,
                   const Halide::OutputImageParam& buffer);

// The bounds of one tile of a grid.
struct TileBounds {
  Point origin;
  Point extent;  // Positive, unless the grid is empty.
};

// Tiles are numbered in row-major order.
TileBounds locate_tile(const Translator& translate, const Grid& grid, Halide::Expr number);

}  // namespace fluorite
