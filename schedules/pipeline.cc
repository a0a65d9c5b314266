#include "schedules/pipeline.h"

#include <fmt/format.h>

#include <set>

#include "generators/strict.h"
#include "ir/error.h"
#include "schedules/cpu/shuffles.h"
#include "schedules/cuda/passes.h"

namespace fluorite {
namespace {

using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

// Moves every allocation too large for registers into the worker's scratch, so that a run neither
// calls malloc nor needs a large stack.
class PlaceInScratch : public IRMutator {
 public:
  explicit PlaceInScratch(Expr worker) : worker_(std::move(worker)) {}
  int64_t bytes() const { return bytes_; }

 private:
  static constexpr int64_t kMaxStackBytes = 4096, kAlignment = 256;
  using IRMutator::visit;

  Stmt visit(const Allocate* op) override {
    ensure(op->constant_allocation_size() > 0, "scratch has a constant size");
    const int64_t size = (int64_t{op->constant_allocation_size()} + op->padding) * op->type.bytes();
    if (size <= kMaxStackBytes) return IRMutator::visit(op);

    const Expr address =
        Halide::reinterpret<uint64_t>(worker_) + Expr(static_cast<uint64_t>(bytes_));
    bytes_ += align_up(size, kAlignment);
    placed_.insert(op->name);
    return LetStmt::make(op->name, Halide::reinterpret<void*>(address), mutate(op->body));
  }

  Stmt visit(const Free* op) override {
    return placed_.contains(op->name) ? Evaluate::make(0) : Stmt(op);
  }

  Expr worker_;
  int64_t bytes_ = 0;
  std::set<std::string> placed_;
};

// A masked load may start before its buffer. Halide's code generator asserts that a constant
// address does not, so this gives the address a name.
class NameNegativeAddresses : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Load* op) override {
    const auto* ramp = op->index.as<Ramp>();
    if (!ramp || !is_const(op->index) ||
        !can_prove(min(ramp->base, ramp->base + ramp->stride * (ramp->lanes - 1)) < 0)) {
      return IRMutator::visit(op);
    }
    const std::string name = unique_name('a');
    const Expr index =
        Ramp::make(Variable::make(ramp->base.type(), name), ramp->stride, ramp->lanes);
    return Let::make(name, ramp->base,
                     Load::make(op->type, op->name, index, op->image, op->param,
                                mutate(op->predicate), op->alignment));
  }
};

// To LLVM, lanes that are masked off a load are poison. A select that discards them is not enough:
// Halide may have merged it with another into an `and`, which poison passes through. This comes
// after all simplification, and costs nothing where the instruction zeroes those lanes anyway.
class ZeroMaskedLanes : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Load* op) override {
    Expr load = IRMutator::visit(op);
    if (is_const_one(op->predicate)) return load;
    return Select::make(load.as<Load>()->predicate, load, make_zero(op->type));
  }
};

}  // namespace

PipelineBuilder::PipelineBuilder(const Routine& routine, const Machine& machine)
    : machine_(machine), translator_(routine, machine.device) {}

Expr PipelineBuilder::opaque(const Expr& value) const {
  const Expr bits = strict::bits(value), zero = Halide::cast(bits.type(), task_ >> 31);
  return Halide::reinterpret(value.type(), bits ^ zero);
}

void PipelineBuilder::add_pass(std::unique_ptr<IRMutator> pass) {
  passes_.push_back(std::move(pass));
}

RoutineModule PipelineBuilder::lower(const std::string& name) && {
  if (machine_.device == Device::kCuda) {
    add_pass(cuda::reciprocal_pass());
    add_pass(cuda::merge_launches_pass());
  }
  Halide::Pipeline pipeline(translator_.output());
  for (const auto& pass : passes_) pipeline.add_custom_lowering_pass(pass.get(), nullptr);

  std::vector<Halide::Argument> arguments = translator_.arguments();
  arguments.insert(arguments.begin(), task_);
  // On CUDA, Halide itself puts the user context first.
  const Halide::Param<void*> worker("worker");
  PlaceInScratch place(worker);
  NameNegativeAddresses name_addresses;
  ZeroMaskedLanes zero_lanes;
  const std::unique_ptr<IRMutator> shuffles = cpu::shuffle_network_pass();
  if (machine_.device == Device::kCpu) {
    arguments.insert(arguments.begin(), worker);
    pipeline.add_custom_lowering_pass(shuffles.get(), nullptr);
    pipeline.add_custom_lowering_pass(&place, nullptr);
    pipeline.add_custom_lowering_pass(&name_addresses, nullptr);
    pipeline.add_custom_lowering_pass(&zero_lanes, nullptr);
  }
  Halide::Module module = pipeline.compile_to_module(
      arguments, name, Halide::Target(machine_.halide_target), Halide::LinkageType::External);
  return {.module = std::move(module), .scratch_bytes = place.bytes()};
}

Scratch::Scratch(const std::string& name, Halide::Type type, int64_t extent, size_t outer_loops)
    : func(name), extent_(static_cast<int>(extent)) {
  std::vector<Halide::Var> args = {Halide::Var("position")};
  while (args.size() <= outer_loops) {
    outer_vars.emplace_back(args.emplace_back(fmt::format("outer{}", args.size())));
  }
  func(args) = Halide::undef(type);
  func.bound(args.front(), 0, extent_);
  bound_outer_extents(func, 1);
}

Halide::FuncRef Scratch::operator()(const Expr& position, Point outer) const {
  // Unlike unsafe_promise_clamped, this is gone before vectorization, which must see the strides.
  outer.insert(outer.begin(), promise_clamped(position, 0, extent_ - 1));
  return func(outer);
}

void bound_outer_extents(Halide::Func func, size_t first) {
  const std::vector<Halide::Var> arguments = func.args();
  for (const Halide::Var& outer : std::span(arguments).subspan(first)) func.bound_extent(outer, 1);
}

Halide::Stage last_update(Halide::Func func) {
  return func.update(func.num_update_definitions() - 1).allow_race_conditions();
}

Expr is_below(const Expr& index, const Expr& extent) {
  return Halide::cast<uint32_t>(index) < Halide::cast<uint32_t>(extent);
}

}  // namespace fluorite
