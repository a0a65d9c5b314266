#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ir/program.h"

// A kernel as one would write it for Halide's autoschedulers: pure functions of arrays that have
// real dimensions, with no scattering store and no flat address.
namespace fluorite {

struct Array {
  enum class Role : uint8_t { kInput, kOutput, kInner };

  Role role = Role::kInner;
  DType type;
  Shape extents;  // The slowest first.

  // Where an input or output lies, in elements.
  BufferId buffer = 0;
  Dim offset;
  Shape strides;
};

struct PureForm {
  std::vector<Array> arrays;  // An access's buffer is a position in this list.
  // Producers first. Each defines one array, whose index is its axes but for some of extent 1. A
  // load that has a condition or an operand is to be clamped to its array.
  std::vector<Stage> stages;
  Dim when = 1;  // The shapes at which it does all that the kernel does.
};

// Or why the kernel has none.
std::variant<PureForm, std::string> pure_form(const Kernel& kernel, const Program& program);

}  // namespace fluorite
