#include "compiler/host/checks.h"

#include <set>
#include <unordered_set>

#include "ir/number.h"

namespace fluorite {
namespace {

using Source = Binding::Source;

std::string input_subject(const Port& input) { return fmt::format("input '{}'", input.name); }

void check_size(CWriter& c, const Buffer& buffer) {
  if (buffer.size.constant()) return;
  const bool is_input = buffer.role == Buffer::Role::kInput;
  c.require({.condition = at_most(buffer.size, kMaxElements),
             .subject = fmt::format("{} '{}'", is_input ? "input" : "tensor", buffer.name),
             .cause = Message("it would have {} elements, and the limit is {}",
                              {buffer.size, Dim(kMaxElements)}),
             .remedy = "split the work into smaller calls"});
}

// Whether its size is worked out with the inputs' shapes, and not only when a block writes it.
bool is_sized_at_start(const Plan& plan, BufferId id) {
  const Program& program = plan.scheduled.program;
  const Buffer& buffer = program.buffers[id];
  return buffer.role == Buffer::Role::kInput || plan.memory.slots.contains(id) ||
         (buffer.role == Buffer::Role::kOutput && !program.is_late(buffer.size));
}

class Checks {
 public:
  Checks(CWriter& c, const Plan& plan) : c_(c), plan_(plan), program_(plan.scheduled.program) {}

  std::vector<std::string> write() && {
    for (size_t input = 0; input < program_.inputs.size(); ++input) {
      step([&] { read_extents(input); });
    }
    for (size_t input = 0; input < program_.inputs.size(); ++input) {
      step([&] {
        check_extents(input);
        read_elements(input);
      });
    }
    for (const Guard& guard : program_.guards) step([&] { c_.require(naming_inputs(guard)); });
    step([&] { check_sizes(); });
    return std::move(steps_);
  }

 private:
  template <typename Body>
  void step(Body body) {
    c_.open_step("fluorite_status*", steps_.emplace_back(fmt::format("check_{}", steps_.size())));
    body();
    c_.line("return NULL;");
    c_.close();
  }

  bool is_optional(size_t input) const {
    return program_.buffers[program_.inputs[input].buffer].data != nullptr;
  }

  const Binding* binding_of(const Dim& extent) const {
    return extent.atom() ? &program_.bindings.at(extent.atom()->id) : nullptr;
  }

  // Each extent that the caller gave gets a symbol of its own, unless it binds the model's.
  void read_extents(size_t input) {
    const Port& port = program_.inputs[input];
    Shape& given = given_.emplace_back();
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
      const Binding* binding = binding_of(port.shape[axis]);
      const bool binds = binding && binding->input == input && binding->position == axis;
      given.push_back(binds ? binding->symbol : Dim::symbol(next_symbol_++, "given"));
      std::string extent = fmt::format("frame->inputs[{}].shape[{}]", input, axis);
      if (is_optional(input)) {
        extent = fmt::format("frame->inputs[{}].data ? {} : {}", input, extent,
                             port.default_shape.at(axis));
      }
      c_.define(given.back(), extent);
    }
  }

  void check_extents(size_t input) {
    const Port& port = program_.inputs[input];
    const Shape& given = given_[input];
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
      const Dim& declared = port.shape[axis];
      Guard guard{
          .condition = equal(given[axis], declared),
          .subject = input_subject(port),
          .cause = Message("its shape is {}, but axis {} must be ", {given, std::to_string(axis)}),
          .remedy = "pass a tensor of shape " + to_string(port.shape)};
      if (given[axis] == declared) {
        guard.condition = in_range(declared, kMaxElements + 1);
        guard.cause += Message("from 0 to {}", {Dim(kMaxElements)});
      } else if (const Binding* binding = binding_of(declared)) {
        guard.cause +=
            Message("{}, as axis {} of {} is: both are '{}'",
                    {declared, std::to_string(binding->position),
                     input_subject(program_.inputs[binding->input]), to_string(declared)});
      } else {
        guard.cause += Message("{}", {declared});
      }
      c_.require(guard);
    }
  }

  void read_elements(size_t input) {
    const Buffer& buffer = program_.buffers[program_.inputs[input].buffer];
    std::optional<size_t> first;
    for (const Binding& binding : program_.bindings) {
      if (binding.source != Source::kElement || binding.input != input) continue;
      if (!first) {
        const int64_t count = buffer.size.constant().value_or(0);
        first = c_.reserve(count);
        c_.line("fluorite_status* status = NULL;");
        c_.line(
            "if (frame->inputs[{0}].data) status = fluorite_read_input(frame, {0}, &d[{1}], {2});",
            input, *first, count);
        c_.line("if (status) return status;");
      }
      std::string element = fmt::format("d[{}]", *first + binding.position);
      if (buffer.data) {
        const Dim fallback =
            std::get<int64_t>(read_number(*buffer.data, buffer.type, binding.position));
        element =
            fmt::format("frame->inputs[{}].data ? {} : {}", input, element, c_.value(fallback));
      }
      c_.define(binding.symbol, element);
    }
  }

  // A node's complaint is of no use without the inputs that led to it.
  Guard naming_inputs(Guard guard) const {
    std::set<size_t> inputs;
    for (const AtomPtr& atom : atoms_of(guard.condition)) {
      if (atom->kind == Atom::Kind::kSymbol) inputs.insert(program_.bindings.at(atom->id).input);
    }
    for (const size_t input : inputs) {
      guard.cause +=
          Message("; {} has shape {}", {input_subject(program_.inputs[input]), given_[input]});
    }
    return guard;
  }

  void check_sizes() {
    std::unordered_set<Dim, DimHash> checked;
    for (BufferId id = 0; id < program_.buffers.size(); ++id) {
      const Buffer& buffer = program_.buffers[id];
      if (is_sized_at_start(plan_, id) && checked.insert(buffer.size).second)
        check_size(c_, buffer);
    }
    check_block(c_, plan_, 0);
  }

  CWriter& c_;
  const Plan& plan_;
  const Program& program_;
  std::vector<Shape> given_;
  int next_symbol_ = static_cast<int>(program_.bindings.size());
  std::vector<std::string> steps_;
};

}  // namespace

std::vector<std::string> write_checks(CWriter& c, const Plan& plan) {
  return Checks(c, plan).write();
}

void check_block(CWriter& c, const Plan& plan, BlockId block) {
  const Program& program = plan.scheduled.program;
  for (const Guard& guard : program.blocks[block].guards) c.require(guard);
  std::unordered_set<Dim, DimHash> checked;
  for (const Launch& launch : plan.scheduled.launches_in(block)) {
    const BufferId id = launch.kernel.stages.front().store.buffer;
    const Buffer& buffer = program.buffers[id];
    if (!is_sized_at_start(plan, id) && checked.insert(buffer.size).second) check_size(c, buffer);
  }
}

}  // namespace fluorite
