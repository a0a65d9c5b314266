#include "ir/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace fluorite {

BufferId Program::add_buffer(Buffer buffer) {
  buffers.push_back(std::move(buffer));
  return buffers.size() - 1;
}

BufferId Program::add_buffer_for(const Stage& stage, std::string_view purpose, DType type,
                                 Dim size) {
  const Buffer& result = buffers[stage.store.buffer];
  const bool at_load = result.role == Buffer::Role::kDerived;
  return add_buffer({.name = fmt::format("{} ({})", result.name, purpose),
                     .role = at_load ? Buffer::Role::kDerived : Buffer::Role::kIntermediate,
                     .type = type,
                     .size = std::move(size)});
}

bool Program::is_constant(const Stage& stage) const {
  bool has_symbols = false;
  transform_dims(stage, [&](const Dim& dim) {
    has_symbols |= std::ranges::count(atoms_of(dim), Atom::Kind::kSymbol, &Atom::kind) > 0;
    return dim;
  });
  return !has_symbols && std::ranges::all_of(stage.buffers_read(), [&](BufferId buffer) {
    const Buffer::Role role = buffers[buffer].role;
    return role == Buffer::Role::kConstant || role == Buffer::Role::kDerived;
  });
}

bool Program::runs_at_load(const Kernel& kernel) const {
  return buffers[kernel.stages.front().store.buffer].role == Buffer::Role::kDerived;
}

const Facts& Program::facts_in(BlockId block) const {
  return blocks[block].facts ? *blocks[block].facts : facts;
}

bool Program::is_late(const Dim& dim) const {
  return std::ranges::any_of(atoms_of(dim), [&](const AtomPtr& atom) {
    return atom->kind == Atom::Kind::kSymbol && atom->id >= 0 &&
           bindings.at(atom->id).source == Binding::Source::kStatement;
  });
}

bool Program::is_late(const Shape& shape) const {
  return std::ranges::any_of(shape, [&](const Dim& extent) { return is_late(extent); });
}

std::string to_string(const Program& program) {
  constexpr std::array kRoles = {"input", "output", "constant", "derived", "intermediate", "fault"};
  std::string text;
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    text += fmt::format("b{}: {} {}[{}] {:?}\n", id, kRoles.at(static_cast<size_t>(buffer.role)),
                        to_string(buffer.type), to_string(buffer.size), buffer.name);
  }
  for (const Guard& guard : program.guards) {
    text += fmt::format("guard {}\n", to_string(guard.condition));
  }
  if (program.statements.size() > 1) text += to_string(program.statements);
  auto kernel = program.kernels.begin();
  for (BlockId block = 0; block < program.blocks.size(); ++block) {
    if (program.statements.size() > 1) text += fmt::format("block {}\n", block);
    for (const Guard& guard : program.blocks[block].guards) {
      text += fmt::format("guard {}\n", to_string(guard.condition));
    }
    for (; kernel != program.kernels.end() && kernel->block == block; ++kernel) {
      text += "launch\n";
      for (const Stage& stage : kernel->stages) text += to_string(stage);
    }
  }
  return text;
}

}  // namespace fluorite
