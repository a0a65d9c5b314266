#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/facts.h"
#include "ir/guard.h"
#include "ir/stage.h"
#include "ir/statement.h"

namespace fluorite {

// Little-endian, row-major tensor data.
using Data = std::shared_ptr<const std::vector<std::byte>>;

struct Buffer {
  enum class Role : uint8_t {
    kInput,
    kOutput,
    kConstant,      // In the weights file.
    kDerived,       // Computed from constants, once, at load.
    kIntermediate,  // In the arena.
    kFault,         // Of an IndexCheck.
  };

  std::string name;
  Role role = Role::kIntermediate;
  DType type;
  Dim size;   // In elements.
  Data data;  // A constant's value, or an input's default.
  // Each iteration of a loop writes one part, so it keeps its contents when `size` grows.
  bool accumulates = false;
};

// An input or output of the model. Each has a buffer of its own.
struct Port {
  std::string name;
  BufferId buffer = 0;
  Shape shape;  // For an input, as declared: each extent is a constant or one symbol.
  std::vector<int64_t> default_shape;  // Of an input's default, if its buffer has data.
};

// Where a symbol gets its value. Any other axis declared with the same symbol must agree.
struct Binding {
  // A Bind or an Assign gives its value in mid-run. Such a symbol is called late.
  enum class Source : uint8_t { kExtent, kElement, kStatement };

  Dim symbol;
  Source source = Source::kExtent;
  size_t input = 0;
  size_t position = 0;             // The axis, or the element of an int32 or int64 input.
  std::optional<int64_t> typical;  // Steers scheduling, and nothing else.
};

// Kernels clamp an index that comes from data. One that was out of range is also stored in
// `buffer`, an int64 that is otherwise 0, and fails the run once it has finished.
struct IndexCheck {
  BufferId buffer = 0;
  std::string subject;  // As in Error.
  std::string bounds;   // Completes "the index is outside".
};

// Differs from run to run, as the caller's seed decides.
inline Dim random_key() { return Dim::symbol(-2, "random_key"); }

// Stages that run as one launch. None reads what another writes.
struct Kernel {
  std::vector<Stage> stages;
  BlockId block = 0;
};

// Kernels that run one after another, with no decision of the host between them.
struct BasicBlock {
  std::vector<Guard> guards;           // Those that could not be checked before it was reached.
  std::shared_ptr<const Facts> facts;  // Null where they are the program's.
};

struct Program {
  std::string name;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<Buffer> buffers;
  std::vector<Port> inputs, outputs;

  std::vector<Binding> bindings;  // By symbol id.
  // Checked in order before any kernel runs, so each may rely on those before it.
  std::vector<Guard> guards;
  Facts facts;  // What holds once they have all passed.
  std::vector<IndexCheck> index_checks;

  std::vector<Kernel> kernels;  // Producers first, and so by block.
  std::vector<BasicBlock> blocks = {BasicBlock{}};
  Statements statements = {{statement::Run{0}}};  // Each block appears once, in order.

  BufferId add_buffer(Buffer buffer);
  // For an algorithm's own use in computing `stage`, at load or in each run as that is.
  BufferId add_buffer_for(const Stage& stage, std::string_view purpose, DType type, Dim size);
  // Whether it depends on no input, not even on a shape.
  bool is_constant(const Stage& stage) const;
  // Whether it writes derived buffers.
  bool runs_at_load(const Kernel& kernel) const;
  const Facts& facts_in(BlockId block) const;
  // Whether it has a symbol that gets its value in mid-run.
  bool is_late(const Dim& dim) const;
  bool is_late(const Shape& shape) const;
};

std::string to_string(const Program& program);

}  // namespace fluorite
