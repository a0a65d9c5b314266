#include "ir/error.h"
#include "schedules/cuda/passes.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

class PrivateArray : public IRMutator {
 public:
  PrivateArray(const std::string& func, int elements) : prefix_(func + "."), elements_(elements) {}

 private:
  using IRMutator::visit;

  // The simplifier has noted each index's remainder, and the thread adds a multiple of `elements`.
  Expr own_index(const Expr& index, const ModulusRemainder& known) const {
    ensure(known.modulus % elements_ == 0, "a private array is indexed by unrolled loops");
    const Expr first = static_cast<int>(known.remainder % elements_);
    const Ramp* ramp = index.as<Ramp>();
    return ramp ? Ramp::make(first, ramp->stride, ramp->lanes) : first;
  }

  Stmt visit(const Allocate* op) override {
    if (!op->name.starts_with(prefix_)) return IRMutator::visit(op);
    return Allocate::make(op->name, op->type, op->memory_type, {elements_}, op->condition,
                          mutate(op->body));
  }

  Expr visit(const Load* op) override {
    if (!op->name.starts_with(prefix_)) return IRMutator::visit(op);
    return Load::make(op->type, op->name, own_index(op->index, op->alignment), op->image, op->param,
                      op->predicate, {});
  }

  Stmt visit(const Store* op) override {
    if (!op->name.starts_with(prefix_)) return IRMutator::visit(op);
    return Store::make(op->name, mutate(op->value), own_index(op->index, op->alignment), op->param,
                       op->predicate, {});
  }

  std::string prefix_;  // Halide numbers the allocations that it hoists.
  int elements_;
};

}  // namespace

Pass private_array_pass(const Halide::Func& func, int elements) {
  return std::make_unique<PrivateArray>(func.name(), elements);
}

}  // namespace fluorite::cuda
