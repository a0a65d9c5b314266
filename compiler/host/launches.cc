#include "compiler/host/launches.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/routines.h"
#include "schedules/autoschedulers/attempt.h"

namespace fluorite {
namespace {

std::string label_of(const Kernel& kernel) {
  std::set<Origin> origins;
  for (const Stage& stage : kernel.stages)
    origins.insert(stage.origins.begin(), stage.origins.end());
  std::vector<std::string_view> operators, names;
  for (const Origin& origin : origins) {
    if (std::ranges::count(operators, origin.op_type) == 0) operators.push_back(origin.op_type);
    names.push_back(origin.name);
  }
  if (origins.empty()) return "copy";
  return fmt::format("{}: {}", fmt::join(operators, "+"), fmt::join(names, ", "));
}

}  // namespace

LaunchWriter::LaunchWriter(CWriter& c, const Plan& plan)
    : c_(c),
      plan_(plan),
      program_(plan.scheduled.program),
      first_segment_(c.reserve(plan.memory.segment_count)) {
  for (const auto& [buffer, offset] : plan.memory.weight_offsets) {
    addresses_[buffer] = fmt::format("frame->weights + {}", offset);
  }
  for (const auto& [buffer, offset] : plan.memory.derived_offsets) {
    addresses_[buffer] = fmt::format("frame->derived + {}", offset);
  }
  for (const auto& [buffer, number] : plan.memory.segments) {
    addresses_[buffer] = fmt::format("frame->segments[{}]", segment(buffer));
  }
  for (size_t k = 0; k < program_.index_checks.size(); ++k) {
    addresses_[program_.index_checks[k].buffer] = fmt::format("frame->faults + {}", k);
  }
  for (size_t k = 0; k < program_.inputs.size(); ++k) {
    std::string& address = addresses_[program_.inputs[k].buffer];
    const std::string given = fmt::format("frame->input_data[{}]", k);
    address = address.empty() ? given : fmt::format("{0} ? {0} : {1}", given, address);
  }
  for (size_t k = 0; k < program_.outputs.size(); ++k) {
    addresses_[program_.outputs[k].buffer] = fmt::format("frame->output_data[{}]", k);
  }
}

std::string LaunchWriter::segment(BufferId buffer) const {
  return fmt::format("d[{}]", first_segment_ + plan_.memory.segments.at(buffer));
}

void LaunchWriter::lay_out_memory() {
  const MemoryPlan& memory = plan_.memory;
  std::vector<Dim> slot_bytes(memory.slot_count, 0);
  const size_t offsets = c_.reserve(memory.slot_count);
  for (const auto& [buffer, slot] : memory.slots) {
    slot_bytes[slot] = max(slot_bytes[slot], padded_bytes(program_.buffers[buffer]));
    addresses_[buffer] = fmt::format("frame->arena + d[{}]", offsets + slot);
  }
  c_.line("frame->arena_bytes = 0;");
  for (size_t slot = 0; slot < slot_bytes.size(); ++slot) {
    c_.line("d[{}] = frame->arena_bytes;", offsets + slot);
    c_.line("frame->arena_bytes += {};", c_.value(slot_bytes[slot]));
  }
  // Moves permute the segments. Starting alike, a repeated run finds each one large enough.
  if (memory.segment_count > 0) {
    c_.line("for (int k = 0; k < {}; ++k) d[{} + k] = k;", memory.segment_count, first_segment_);
  }
}

std::vector<WrittenLaunch> LaunchWriter::write(std::span<const Launch> launches, bool at_load) {
  std::vector<WrittenLaunch> written;
  for (const Launch& launch : launches) {
    if (program_.runs_at_load(launch.kernel) != at_load || launch.calls.empty()) continue;
    written.push_back(write_launch(launch));
  }
  return written;
}

WrittenLaunch LaunchWriter::write_launch(const Launch& launch) {
  WrittenLaunch written{.preparation = fmt::format("prepare_{}", launch_count_),
                        .name = fmt::format("launch_{}", launch_count_++),
                        .output = launch.calls.front().bound.buffers.front()};
  c_.line("// ---- {} ----", c_string(program_.buffers[written.output].name));
  c_.line("");
  std::vector<Prepared> prepared;
  c_.open_step("void", written.preparation);
  for (const Call& call : launch.calls) prepared.push_back(prepare(call));
  std::vector<PreparedAttempt> attempts;
  for (const auto& attempt : launch.attempts) attempts.push_back(prepare(*attempt));
  c_.close();
  std::vector<std::string> calls;
  for (const Call& call : launch.calls) calls.push_back(write_call(call, prepared[calls.size()]));
  std::string unless;
  for (size_t k = 0; k < attempts.size(); ++k)
    unless += fmt::format("if (!({})) ", write_attempt(*launch.attempts[k], attempts[k]));

  c_.open(fmt::format("static void {}(const fluorite_frame* frame)", written.name));
  c_.line("const int64_t* const d = frame->dims;");
  c_.open("const fluorite_call calls[] =");
  for (const std::string& call : calls) c_.line("{},", call);
  c_.close(";");
  c_.line("{}fluorite_launch(frame, calls, {});", unless, calls.size());
  c_.line("fluorite_report(frame, {});", c_string(label_of(launch.kernel)));
  c_.close();
  return written;
}

LaunchWriter::Prepared LaunchWriter::prepare(const Call& call) {
  Prepared prepared;
  c_.open_if(call.when);
  prepared.tasks = c_.value(call.tasks);
  prepared.cost = c_.value(call.cost);
  for (const Dim& argument : call.bound.arguments) prepared.arguments.push_back(c_.value(argument));
  c_.close_if();
  if (call.when != 1)
    prepared.tasks = fmt::format("{} ? {} : 0", c_.value(call.when), prepared.tasks);
  return prepared;
}

// Gives the initializer of its fluorite_call.
std::string LaunchWriter::write_call(const Call& call, const Prepared& prepared) {
  const size_t number = call_count_++;
  std::vector<std::string> arguments = {"worker", "task"};
  for (size_t k = 1; k < call.bound.buffers.size(); ++k)
    arguments.push_back(fmt::format("&b{}", k));
  std::ranges::copy(prepared.arguments, std::back_inserter(arguments));
  arguments.emplace_back("&b0");

  const std::string symbol = declare(call);
  c_.open(
      fmt::format("static void call_{}(const fluorite_frame* frame, void* worker, int32_t begin, "
                  "int32_t end)",
                  number));
  c_.line("const int64_t* const d = frame->dims;");
  for (size_t k = 0; k < call.bound.buffers.size(); ++k) {
    c_.line("routine_buffer b{} = flat_buffer({});", k, addresses_.at(call.bound.buffers[k]));
  }
  c_.open("for (int32_t task = begin; task < end; ++task)");
  c_.line("{}({});", symbol, fmt::join(arguments, ", "));
  c_.close();
  c_.close();
  return fmt::format("{{call_{}, {}, {}}}", number, prepared.tasks, prepared.cost);
}

std::string LaunchWriter::declare(const Call& call) {
  std::string symbol = routine_symbol(call, plan_.machine);
  if (!declared_.insert(symbol).second) return symbol;
  std::vector<std::string_view> types = {"void*", "int32_t"};
  types.insert(types.end(), call.bound.buffers.size() - 1, "routine_buffer*");
  types.insert(types.end(), call.bound.arguments.size(), "int64_t");
  c_.line("// {}", to_string(*call.schedule));
  c_.line("int {}({}, routine_buffer*);", symbol, fmt::join(types, ", "));
  c_.line("");
  return symbol;
}

LaunchWriter::PreparedAttempt LaunchWriter::prepare(const Autoscheduled& attempt) {
  PreparedAttempt prepared{.applies = c_.value(attempt.form.when)};
  c_.open_if(attempt.form.when);
  for (const Array& array : attempt.form.arrays) {
    if (array.role == Array::Role::kInner) continue;
    std::vector<std::string> shape;
    for (size_t k = array.extents.size(); k-- > 0;) {
      const std::string extent = c_.value(array.extents[k]);
      shape.push_back(fmt::format("0, {}, {}, 0", extent, c_.value(array.strides[k])));
    }
    const std::string offset = c_.value(array.offset * static_cast<int64_t>(array.type.bytes()));
    (array.role == Array::Role::kInput ? prepared.inputs : prepared.outputs)
        .push_back(fmt::format("array_buffer({}, {}, {:#x}, {}, (const int32_t[]){{{}}})",
                               addresses_.at(array.buffer), offset, halide_type_code(array.type),
                               shape.size(), fmt::join(shape, ", ")));
  }
  for (const Dim& argument : attempt.arguments) prepared.arguments.push_back(c_.value(argument));
  c_.close_if();
  return prepared;
}

// Gives an expression that makes the attempt, if it applies, and says whether it succeeded.
std::string LaunchWriter::write_attempt(const Autoscheduled& attempt,
                                        const PreparedAttempt& prepared) {
  const std::string symbol = routine_symbol(attempt, plan_.machine);
  std::vector<std::string_view> types = {"void*", "int32_t"};
  types.insert(types.end(), prepared.inputs.size(), "routine_buffer*");
  types.insert(types.end(), prepared.arguments.size(), "int64_t");
  types.insert(types.end(), prepared.outputs.size(), "routine_buffer*");
  c_.line("int {}({});", symbol, fmt::join(types, ", "));
  c_.line("");

  const size_t number = call_count_++;
  c_.open(fmt::format("static int attempt_{}(const fluorite_frame* frame, void* worker)", number));
  c_.line("const int64_t* const d = frame->dims;");
  std::vector<std::string> arguments = {"worker", "0"};
  const auto pass = [&](const std::string& array) {
    c_.line("routine_buffer b{} = {};", arguments.size(), array);
    arguments.push_back(fmt::format("&b{}", arguments.size()));
  };
  std::ranges::for_each(prepared.inputs, pass);
  std::ranges::copy(prepared.arguments, std::back_inserter(arguments));
  std::ranges::for_each(prepared.outputs, pass);
  c_.line("return {}({});", symbol, fmt::join(arguments, ", "));
  c_.close();
  return fmt::format("{} && fluorite_attempt(frame, attempt_{})", prepared.applies, number);
}

}  // namespace fluorite
