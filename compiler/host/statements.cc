#include "compiler/host/statements.h"

#include <algorithm>
#include <utility>

#include "compiler/host/checks.h"

namespace fluorite {
namespace {

// Each method writes one function that returns a status, after those that it calls, and gives its
// name.
class StatementWriter {
 public:
  StatementWriter(CWriter& c, const Plan& plan, LaunchWriter& launches)
      : c_(c), plan_(plan), program_(plan.scheduled.program), launches_(launches) {}

  std::vector<std::string> first_preparations() && { return std::move(first_preparations_); }

  std::string write(const Statements& statements, const std::string& name) {
    std::vector<std::string> steps;
    c_.open_scope();
    for (const Statement& one : statements) {
      steps.push_back(std::visit([&](const auto& action) { return write(action); }, one.action));
    }
    c_.close_scope();
    return function(name, [&] {
      for (const std::string& step : steps) c_.line("FLUORITE_TRY({}(frame));", step);
    });
  }

 private:
  std::string fresh(std::string_view stem) { return fmt::format("{}_{}", stem, count_++); }

  template <typename Body>
  std::string function(std::string name, Body body) {
    c_.open_step("fluorite_status*", name);
    body();
    c_.line("return NULL;");
    c_.close();
    return name;
  }

  std::string write(const statement::Run& run) {
    // The first block is checked and prepared with the inputs, before anything is written.
    const bool is_first = run.block == 0;
    const std::string checks =
        is_first ? "" : function(fresh("enter"), [&] { check_block(c_, plan_, run.block); });
    const std::vector<WrittenLaunch> launches =
        launches_.write(plan_.scheduled.launches_in(run.block), /*at_load=*/false);
    std::vector<std::string> preparations;
    for (const WrittenLaunch& launch : launches) preparations.push_back(launch.preparation);
    if (is_first) first_preparations_ = std::exchange(preparations, {});

    return function(fmt::format("block_{}", run.block), [&] {
      if (!is_first) c_.line("FLUORITE_TRY({}(frame));", checks);
      for (const std::string& preparation : preparations) c_.line("{}(frame);", preparation);
      c_.require_no_overflow();
      if (run.block + 1 == program_.blocks.size()) place_late_outputs();
      for (const WrittenLaunch& launch : launches) {
        if (plan_.memory.segments.contains(launch.output)) reserve(launch.output);
        c_.line("{}(frame);", launch.name);
      }
    });
  }

  void place_late_outputs() {
    size_t position = 0;
    for (size_t k = 0; k < program_.outputs.size(); ++k) {
      const Shape& shape = program_.outputs[k].shape;
      const size_t first = std::exchange(position, position + shape.size());
      if (!program_.is_late(shape)) continue;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        c_.line("frame->output_shapes[{}] = {};", first + axis, c_.value(shape[axis]));
      }
      c_.require_no_overflow();
      c_.line("FLUORITE_TRY(fluorite_place_output(frame, {}));", k);
    }
  }

  void reserve(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    c_.line("FLUORITE_TRY(fluorite_reserve(frame, {}, {}, {}));", launches_.segment(id),
            c_.value(padded_bytes(buffer)), buffer.accumulates);
  }

  std::string write(const statement::Bind& bind) {
    return function(fresh("bind"), [&] {
      c_.line("FLUORITE_TRY(fluorite_read(frame, {}, {}, &{}, {}));",
              launches_.address(bind.buffer), program_.buffers[bind.buffer].type.bytes(),
              c_.value(bind.symbols.front()), bind.symbols.size());
    });
  }

  std::string write(const statement::Assign& assign) {
    const std::vector<Assignment>& all = assign.assignments;
    return function(fresh("assign"), [&] {
      c_.open_scope();
      for (size_t k = 0; k < all.size(); ++k) {
        c_.line("const int64_t next_{} = {};", k, c_.value(all[k].value));
      }
      c_.close_scope();
      c_.require_no_overflow();
      for (size_t k = 0; k < all.size(); ++k) c_.line("{} = next_{};", c_.value(all[k].symbol), k);
    });
  }

  std::string write(const statement::Move& move) {
    return function(fresh("move"), [&] {
      c_.line("dim_swap(&{}, &{});", launches_.segment(move.from), launches_.segment(move.to));
    });
  }

  std::string write(const statement::If& choice) {
    const std::string then = write(choice.then, fresh("then"));
    const std::string otherwise = write(choice.otherwise, fresh("else"));
    return function(fresh("if"), [&] {
      const std::string condition = c_.value(choice.condition);
      c_.require_no_overflow();
      c_.line("FLUORITE_TRY({} ? {}(frame) : {}(frame));", condition, then, otherwise);
    });
  }

  std::string write(const statement::Loop& loop) {
    const std::string body = write(loop.body, fresh("body"));
    return function(fresh("loop"), [&] {
      c_.open("for (;;)");
      c_.open_scope();
      const std::string condition = c_.value(loop.condition);
      c_.require_no_overflow();
      c_.line("if (!{}) break;", condition);
      c_.line("FLUORITE_TRY({}(frame));", body);
      c_.close_scope();
      c_.close();
    });
  }

  CWriter& c_;
  const Plan& plan_;
  const Program& program_;
  LaunchWriter& launches_;
  std::vector<std::string> first_preparations_;
  size_t count_ = 0;
};

}  // namespace

std::vector<std::string> write_run(CWriter& c, const Plan& plan, LaunchWriter& launches) {
  StatementWriter writer(c, plan, launches);
  writer.write(plan.scheduled.program.statements, "run");
  return std::move(writer).first_preparations();
}

}  // namespace fluorite
