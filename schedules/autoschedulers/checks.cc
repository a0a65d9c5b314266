#include <set>

#include "schedules/autoschedulers/pipeline.h"
#include "schedules/cuda/passes.h"

namespace fluorite {
namespace {

using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.
using Halide::Internal::Call;

// What the runtime's halide_hooks.c files define, of all that a lowered statement may call.
const std::set<std::string> kHooks = {
    "halide_copy_to_device", "halide_cuda_device_interface",
    "halide_device_free",    "halide_device_free_as_destructor",
    "halide_device_malloc",
};

void require_hook(const std::string& name) {
  if (name.starts_with("halide_") && !kHooks.contains(name))
    throw std::runtime_error("its schedule needs " + name + ", which the runtime lacks");
}

Stmt check(const Expr& condition) { return AssertStmt::make(condition, -1); }

// A check that fails on a GPU traps, and that ends the context. So this takes a kernel's checks out
// of it, and finds a condition under which all would pass.
class HoistChecks : public IRMutator {
 public:
  Expr all_pass = const_true();

 private:
  using IRMutator::visit;

  template <typename Node, typename Close>
  Stmt within(const Node* op, const Close& close) {
    const Expr outside = std::exchange(all_pass, const_true());
    Stmt result = IRMutator::visit(op);
    all_pass = simplify(outside && close(all_pass));
    return result;
  }

  Stmt visit(const AssertStmt* op) override {
    all_pass = all_pass && op->condition;
    return Evaluate::make(0);
  }

  Stmt visit(const LetStmt* op) override {
    return within(op, [&](const Expr& inside) { return substitute(op->name, op->value, inside); });
  }

  Stmt visit(const For* op) override {
    return within(op, [&](const Expr& inside) {
      Scope<Halide::Internal::Interval> range;
      range.push(op->name, {op->min, op->min + op->extent - 1});
      return and_condition_over_domain(inside, range);
    });
  }
};

class QuietChecks : public IRMutator {
 public:
  explicit QuietChecks(Device device) : device_(device) {}

 private:
  using IRMutator::visit;

  // An inner array that both sides touch needs a hook that is missing, so it is refused too.
  template <typename Access>
  auto access_on_host(const Access* op) {
    if (device_ == Device::kCuda && op->param.defined())
      throw std::runtime_error("its schedule leaves work to the host");
    return IRMutator::visit(op);
  }
  Expr visit(const Load* op) override { return access_on_host(op); }
  Stmt visit(const Store* op) override { return access_on_host(op); }

  Stmt visit(const AssertStmt* op) override { return check(mutate(op->condition)); }

  Expr visit(const Call* op) override {
    if (op->is_extern()) require_hook(op->name);
    if (op->is_intrinsic(Call::register_destructor))
      require_hook(op->args[0].as<StringImm>()->value);
    return IRMutator::visit(op);
  }

  Stmt visit(const For* op) override {
    if (!is_gpu(op->for_type)) return IRMutator::visit(op);
    HoistChecks hoist;
    const Stmt kernel = hoist.mutate(Stmt(op));
    if (is_const_zero(hoist.all_pass) || cuda::reads_memory(hoist.all_pass))
      throw std::runtime_error("its schedule has a check that only the GPU could make");
    return Block::make(check(hoist.all_pass), kernel);
  }

  Device device_;
};

class Pass : public IRMutator {
 public:
  Pass(Device device, Estimates estimates) : device_(device), estimates_(std::move(estimates)) {}
  using IRMutator::mutate;

  Stmt mutate(const Stmt& pipeline) override {
    Stmt quiet = QuietChecks(device_).mutate(pipeline);
    if (fails_at_estimates(quiet))
      throw std::runtime_error("its schedule does not hold even at the extents that it is for");
    return quiet;
  }

 private:
  bool fails_at_estimates(const Stmt& pipeline) const {
    struct : IRMutator {
      const Estimates* values = nullptr;
      using IRMutator::visit;
      Expr visit(const Variable* op) override {
        return values->contains(op->name) ? values->at(op->name) : op;
      }
    } estimate;
    struct : IRVisitor {
      bool found = false;
      using IRVisitor::visit;
      void visit(const AssertStmt* op) override { found |= is_const_zero(op->condition); }
    } failure;
    estimate.values = &estimates_;
    simplify(estimate.mutate(pipeline)).accept(&failure);
    return failure.found;
  }

  Device device_;
  Estimates estimates_;
};

}  // namespace

std::unique_ptr<IRMutator> quiet_checks_pass(Device device, Estimates estimates) {
  return std::make_unique<Pass>(device, std::move(estimates));
}

}  // namespace fluorite
