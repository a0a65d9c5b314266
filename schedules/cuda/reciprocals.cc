#include <map>
#include <ranges>

#include "schedules/cuda/passes.h"

namespace fluorite::cuda {
namespace {

using Halide::cast;
using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

// For 0 <= n < 2^31, n / d is (n + the high half of n * multiplier) >> shift. See Granlund and
// Montgomery, "Division by invariant integers using multiplication".
struct Reciprocal {
  Expr multiplier, shift;
};

class Reciprocals : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const For* op) override {
    const ScopedBinding<> loop(varying_, op->name);
    if (op->for_type != ForType::GPUBlock) return IRMutator::visit(op);

    const ScopedValue<bool> entered(in_kernel_, true);
    Stmt kernel = For::make(op->name, op->min, op->extent, op->for_type, op->partition_policy,
                            op->device_api, mutate(op->body));
    for (const auto& [name, value] : std::views::reverse(host_lets_)) {
      kernel = LetStmt::make(name, value, kernel);
    }
    host_lets_.clear();
    reciprocals_.clear();
    return kernel;
  }

  // A divisor may be named inside the kernel, though its value comes from outside.
  template <typename LetNode>
  auto visit_let(const LetNode* op) -> decltype(op->body) {
    if (!in_kernel_) return IRMutator::visit(op);
    if (op->value.type() == Halide::Int(32) && is_invariant(op->value)) {
      return mutate(substitute(op->name, on_host(op->value), op->body));
    }
    const Expr value = mutate(op->value);
    const ScopedBinding<> let(varying_, op->name);
    return LetNode::make(op->name, value, mutate(op->body));
  }
  Expr visit(const Let* op) override { return visit_let(op); }
  Stmt visit(const LetStmt* op) override { return visit_let(op); }

  Expr visit(const Div* op) override {
    return applies_to(op->b) ? quotient(mutate(op->a), op->b) : IRMutator::visit(op);
  }

  Expr visit(const Mod* op) override {
    if (!applies_to(op->b)) return IRMutator::visit(op);
    const Expr dividend = mutate(op->a);
    return dividend - quotient(dividend, op->b) * op->b;
  }

  bool is_invariant(const Expr& value) const {
    return is_pure(value) && !reads_memory(value) && !expr_uses_vars(value, varying_);
  }

  // Only indices are divided as int32, and only by what is positive wherever the result is used.
  bool applies_to(const Expr& divisor) const {
    return in_kernel_ && divisor.type() == Halide::Int(32) && !is_const(divisor) &&
           is_invariant(divisor);
  }

  Expr on_host(const Expr& value) {
    if (value.as<Variable>()) return value;
    return Variable::make(value.type(), host_lets_.emplace_back(unique_name('h'), value).first);
  }

  const Reciprocal& reciprocal_of(const Expr& divisor) {
    Reciprocal& known = reciprocals_[divisor];
    if (known.shift.defined()) return known;
    const Expr d = on_host(cast<uint32_t>(max(divisor, 1)));
    known.shift = on_host(32 - count_leading_zeros(d - 1));
    const Expr excess = (make_one(Halide::UInt(64)) << known.shift) - d;
    known.multiplier = on_host(cast<uint32_t>((excess << 32) / d + 1));
    return known;
  }

  // Complementing a negative dividend, and then its quotient, rounds down.
  Expr quotient(const Expr& dividend, const Expr& divisor) {
    const Reciprocal& by = reciprocal_of(divisor);
    const Expr sign = dividend >> 31, n = cast<uint32_t>(dividend ^ sign);
    const Expr high = Call::make(n.type(), "llvm.nvvm.mulhi.ui", {n, by.multiplier}, Call::Extern);
    return cast<int32_t>((n + high) >> by.shift) ^ sign;
  }

  bool in_kernel_ = false;
  Scope<> varying_;
  std::vector<std::pair<std::string, Expr>> host_lets_;
  std::map<Expr, Reciprocal, IRDeepCompare> reciprocals_;
};

}  // namespace

Pass reciprocal_pass() { return std::make_unique<Reciprocals>(); }

}  // namespace fluorite::cuda
