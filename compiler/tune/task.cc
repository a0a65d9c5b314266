#include "compiler/tune/task.h"

#include <fmt/format.h>

#include <list>
#include <random>

#include "compiler/library.h"
#include "compiler/tune/child.h"
#include "ir/number.h"
#include "schedules/autoschedulers/attempt.h"
#include "schedules/tuning_key.h"

namespace fluorite::tune {
namespace {

using Role = Buffer::Role;

constexpr unsigned kBuildSeconds = 120;

// Integers stay zero, since they may be indices.
Data made_up_data(const Buffer& buffer) {
  std::mt19937 random;
  std::vector<std::byte> bytes;
  for (int64_t left = buffer.size.constant().value_or(0); left > 0; --left) {
    const double value =
        buffer.type.is_float() ? std::uniform_real_distribution(0.5, 1.0)(random) : 0;
    append_number(bytes, buffer.type, convert(value, buffer.type));
  }
  return std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

// Builds the program of one kernel. Each of the model's symbols is an extent of an empty input, and
// each buffer that is not constant is a flat input or output.
class Isolation {
 public:
  Isolation(Kernel kernel, const Program& model) : model_(model) {
    program_.facts = model.facts;
    for (const Binding& binding : model.bindings) {
      const BufferId buffer =
          program_.add_buffer({.role = Role::kInput, .type = kUInt8, .size = 0});
      add_input(buffer, {0, binding.symbol}, {0, binding.symbol});
      program_.bindings.back().typical = binding.typical;
    }
    for (Stage& stage : kernel.stages) {
      stage.store.buffer = adopt(stage.store.buffer, Role::kOutput);
      stage = transform_scalars(stage, [&](ScalarNode node) {
        if (node.access) node.access->buffer = adopt(node.access->buffer, Role::kInput);
        return Scalar(std::move(node));
      });
    }
    program_.kernels = {{.stages = std::move(kernel.stages)}};
  }

  const Program& program() const { return program_; }

  InputShapes shapes_at(const Sizes& sample) const {
    InputShapes shapes;
    for (const Shape& shape : shapes_) {
      std::vector<int64_t>& extents = shapes.emplace_back();
      for (const Dim& extent : shape) extents.push_back(value_at(extent, sample));
    }
    return shapes;
  }

 private:
  // The last of `declared` is the next symbol.
  void add_input(BufferId buffer, Shape declared, Shape actual) {
    const size_t input = program_.inputs.size();
    program_.bindings.push_back(
        {.symbol = declared.back(), .input = input, .position = declared.size() - 1});
    program_.inputs.push_back(
        {.name = fmt::format("input{}", input), .buffer = buffer, .shape = std::move(declared)});
    shapes_.push_back(std::move(actual));
  }

  BufferId adopt(BufferId original, Role role) {
    const auto [known, is_new] = ids_.emplace(original, program_.buffers.size());
    const BufferId id = known->second;
    if (!is_new) return id;

    Buffer buffer = model_.buffers[original];
    if (role == Role::kOutput) {
      program_.outputs.push_back(
          {.name = fmt::format("output{}", id), .buffer = id, .shape = {buffer.size}});
    } else if (buffer.role == Role::kConstant || buffer.role == Role::kDerived) {
      if (!buffer.data) buffer.data = made_up_data(buffer);
      role = Role::kConstant;
    } else {
      const Dim size =
          Dim::symbol(static_cast<int>(program_.bindings.size()), fmt::format("size{}", id));
      add_input(id, {size}, {std::exchange(buffer.size, size)});
      buffer.data = nullptr;
    }
    buffer.role = role;
    return program_.add_buffer(std::move(buffer));
  }

  const Program& model_;
  Program program_;
  std::map<BufferId, BufferId> ids_;
  std::vector<Shape> shapes_;  // Of the inputs, in the model's symbols.
};

bool can_be_sampled(const Kernel& kernel, const Program& program) {
  bool is_late = false;
  for (const Stage& stage : kernel.stages) {
    if (stage.kind() == StageKind::kIrregular) return false;  // Its time depends on its data.
    is_late |= program.is_late(program.buffers[stage.store.buffer].size);
    transform_dims(stage, [&](const Dim& dim) {
      is_late |= program.is_late(dim);
      return dim;
    });
  }
  return !is_late && !program.blocks[kernel.block].facts && !program.runs_at_load(kernel);
}

// The sample, and others in its bucket. The nearest matter too, since one more row may start a
// tile.
std::vector<Sizes> with_neighbours(const Sizes& sample, const Dim& points, const Program& program) {
  std::vector<Sizes> all = {sample};
  for (const double factor : {1.07, 1.15, 1.5, 2.3}) {
    for (const double change : {factor, 1 / factor}) {
      const std::optional<Sizes> other = scaled(sample, change, program);
      if (!other || std::ranges::count(all, *other) > 0) continue;
      if (bucket_of(value_at(points, *other)) == bucket_of(value_at(points, sample)))
        all.push_back(*other);
    }
  }
  return all;
}

int64_t value_for(const Dim& dim, const InputShapes& shapes, int64_t threads) {
  return evaluate(dim, [&](const Atom& symbol) {
    return symbol.id == kThreadsSymbol ? threads : shapes.at(symbol.id).back();
  });
}

// Variants for other shapes would only make a trial slower to build.
void drop_idle_calls(ScheduledProgram& scheduled, const std::vector<InputShapes>& shapes) {
  for (Launch& launch : scheduled.launches) {
    std::erase_if(launch.calls, [&](const Call& call) {
      return std::ranges::all_of(
          shapes, [&](const InputShapes& one) { return value_for(call.when, one, 1) == 0; });
    });
  }
}

ScheduledProgram schedule_with(Choices& choices, Program program, const Machine& machine) {
  return schedule(std::move(program), [&](const Kernel& kernel, Program& scheduled) {
    return scheduler_for(machine)(kernel, scheduled, machine, choices);
  });
}

}  // namespace

Candidate Task::explore(const Knobs& wanted) const {
  Candidate candidate{.choices = Choices(wanted)};
  const ScheduledProgram scheduled = schedule_with(candidate.choices, program, setup.machine);
  for (const int64_t threads : setup.thread_counts) {
    const auto value = [&](const Dim& dim) { return value_for(dim, shapes.front(), threads); };
    for (const Launch& launch : scheduled.launches) {
      for (const Call& call : launch.calls) {
        if (value(call.when) == 0) continue;
        candidate.behaviour += routine_symbol(call, setup.machine);
        for (const Dim& argument : call.bound.arguments)
          candidate.behaviour += fmt::format(" {}", value(argument));
      }
    }
  }
  return candidate;
}

std::vector<Knobs> Task::autoscheduled_candidates() const {
  if (setup.autoscheduler_seconds == 0) return {};
  Program sampled = program;
  for (size_t id = 0; id < sampled.bindings.size(); ++id)
    sampled.bindings[id].typical = shapes.front().at(id).back();
  Launch launch{.kernel = program.kernels.front()};
  for (const Knobs& knobs : autoscheduler_candidates(setup.machine, setup.thread_counts.back()))
    add_attempt(launch, 1, knobs, sampled, setup.machine);
  std::vector<Knobs> candidates;
  for (const auto& attempt : launch.attempts) candidates.push_back(attempt->knobs);
  return candidates;
}

void Task::build(const Knobs& knobs, const std::filesystem::path& folder) const {
  Choices choices(knobs);
  Plan plan{.machine = setup.machine, .scheduled = schedule_with(choices, program, setup.machine)};
  if (names_autoscheduler(knobs)) {
    add_attempt(plan.scheduled.launches.back(), 1, knobs, program, setup.machine);
    for (const Objection& objection : drop_failed_attempts(plan, setup.autoscheduler_seconds))
      throw std::runtime_error(objection.cause);
  }
  drop_idle_calls(plan.scheduled, shapes);
  plan.memory = plan_memory(plan.scheduled);
  Files files = build_library(plan, compile_routines(plan, {}), "candidate");
  std::erase_if(files, [](const auto& file) {
    return file.first.extension() == ".a" || file.first.extension() == ".h";
  });
  publish(files, folder);
}

std::vector<Task> find_tasks(const Program& fused, const Setup& setup,
                             const std::vector<Sizes>& samples) {
  std::vector<Task> tasks;
  for (const Kernel& kernel : fused.kernels) {
    if (!can_be_sampled(kernel, fused)) continue;
    const Dim points = points_of(kernel);
    for (const Sizes& sample : samples) {
      if (value_at(points, sample) <= 0) continue;
      const Key key{.target = setup.machine.name,
                    .device = setup.device,
                    .kernel = tuning_key(kernel, fused),
                    .bucket = bucket_of(value_at(points, sample))};
      if (const auto known = std::ranges::find(tasks, key, &Task::key); known != tasks.end()) {
        ++known->uses;
        continue;
      }
      const Isolation isolation(kernel, fused);
      Task& task =
          tasks.emplace_back(Task{.key = key,
                                  .name = fused.buffers[kernel.stages.front().store.buffer].name,
                                  .uses = 1,
                                  .program = isolation.program(),
                                  .setup = setup});
      for (const Sizes& one : with_neighbours(sample, points, fused))
        task.shapes.push_back(isolation.shapes_at(one));
    }
  }
  return tasks;
}

std::vector<std::string> build_all(const Task& task, const std::vector<Trial>& trials) {
  std::list<Child> children;
  for (const Trial& trial : trials) {
    children.emplace_back(
        [&] {
          task.build(trial.knobs, trial.candidate);
          return std::string();
        },
        kBuildSeconds + task.setup.autoscheduler_seconds);
  }
  std::vector<std::string> failures;
  for (Child& child : children) failures.push_back(child.wait().text);
  return failures;
}

}  // namespace fluorite::tune
