#include <algorithm>

#include "schedules/cuda/passes.h"

namespace fluorite::cuda {
namespace {

using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

bool can_change(const Halide::Expr& condition, const For& loop) {
  Closure tested, body;
  condition.accept(&tested);
  body.include(loop.body);
  return tested.vars.contains(loop.name) ||
         std::ranges::any_of(tested.buffers,
                             [&](const auto& read) { return body.buffers[read.first].write; });
}

class HoistTests : public IRMutator {
  using IRMutator::visit;

  static const IfThenElse* lone_test(const Stmt& body) {
    const IfThenElse* test = body.as<IfThenElse>();
    return test && !test->else_case.defined() ? test : nullptr;
  }

  Stmt visit(const LetStmt* op) override {
    const Stmt body = mutate(op->body);
    const IfThenElse* test = lone_test(body);
    if (!test || expr_uses_var(test->condition, op->name)) {
      return LetStmt::make(op->name, op->value, body);
    }
    return IfThenElse::make(test->condition, LetStmt::make(op->name, op->value, test->then_case));
  }

  Stmt visit(const For* op) override {
    const auto loop_over = [&](const Stmt& body) {
      return For::make(op->name, op->min, op->extent, op->for_type, op->partition_policy,
                       op->device_api, body);
    };
    const Stmt body = mutate(op->body);
    const IfThenElse* test = lone_test(body);
    const bool always_runs = op->for_type == ForType::Serial && is_positive_const(op->extent);
    if (!test || !always_runs || can_change(test->condition, *op)) return loop_over(body);
    return IfThenElse::make(test->condition, loop_over(test->then_case));
  }
};

}  // namespace

Pass hoist_tests_pass() { return std::make_unique<HoistTests>(); }

}  // namespace fluorite::cuda
