#include "compiler/host/launches.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/routines.h"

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
  WrittenLaunch written{.preparation = fmt::format("prepare_{}", launch_count_), .name = fmt::format("launch_{}", launch_count_++),
                        .output = launch.calls.front().bound.buffers.front()};
  c_.line("// ---- {} ----", c_string(program_.buffers[written.output].name));
  c_.line("");
  std::vector<Prepared> prepared;
  c_.open_step("void", written.preparation);
  for (const Call& call : launch.calls) prepared.push_back(prepare(call));
  c_.close();
  std::vector<std::string> calls;
  for (const Call& call : launch.calls) calls.push_back(write_call(call, prepared[calls.size()]));

  c_.open(fmt::format("static void {}(const fluorite_frame* frame)", written.name));
  c_.line("const int64_t* const d = frame->dims;");
  c_.open("const fluorite_call calls[] =");
  for (const std::string& call : calls) c_.line("{},", call);
  c_.close(";");
  c_.line("fluorite_launch(frame, calls, {});", calls.size());
  if (!program_.runs_at_load(launch.kernel)) {
    c_.line("fluorite_report(frame, {});", c_string(label_of(launch.kernel)));
  }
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
  if (call.when != 1) prepared.tasks = fmt::format("{} ? {} : 0", c_.value(call.when), prepared.tasks);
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

}  // namespace fluorite
