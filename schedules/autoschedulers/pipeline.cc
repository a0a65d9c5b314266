#include "schedules/autoschedulers/pipeline.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cctype>
#include <ranges>

#include "generators/arithmetic.h"
#include "generators/strict.h"

namespace fluorite {
namespace {

using Halide::Expr;
using Halide::Func;
using Role = Array::Role;

// Plugins lie beside libHalide, and so on this program's own search path.
void load_plugin(std::string name) {
  name.front() = static_cast<char>(std::tolower(name.front()));
  if (!dlopen(fmt::format("libautoschedule_{}.so", name).c_str(), RTLD_LAZY))
    throw std::runtime_error(dlerror());
}

// A pure form as Funcs, which list their dimensions from the fastest.
class Definition {
 public:
  Definition(const Autoscheduled& attempt, const Machine& machine)
      : form_(attempt.abstract_form()),
        estimates_(attempt.estimates),
        builder_({.buffer_types = {kUInt8}, .argument_count = estimates_.size()}, machine),
        translate_(builder_.translator()) {
    set_estimate(builder_.task(), 0);
    for (int k = 0; k < std::ssize(estimates_); ++k)
      set_estimate(translate_.value(Scalar::of(Dim::symbol(k, "")), {}), estimates_[k]);
    arguments.emplace_back("task", Halide::Argument::InputScalar, Halide::Int(32), 0,
                           Halide::ArgumentEstimates{});
    for (const Array& array : form_.arrays) declare(array);
    std::ranges::copy(translate_.arguments(), std::back_inserter(arguments));
    for (const Stage& stage : form_.stages) define(stage);
  }

  std::vector<Halide::Argument> arguments;
  std::vector<Func> outputs;
  Estimates estimated;

 private:
  void set_estimate(const Expr& parameter, int64_t value) {
    const Expr variable = Halide::Internal::simplify(parameter);
    Halide::Parameter scalar = variable.as<Halide::Internal::Variable>()->param;
    scalar.set_estimate(estimated[scalar.name()] =
                            Halide::Internal::make_const(scalar.type(), value));
  }

  int estimate(const Dim& extent) const {
    const int64_t value =
        evaluate(extent, [&](const Atom& symbol) { return estimates_[symbol.id]; });
    return narrow(std::clamp<int64_t>(value, 1, kMaxElements));
  }

  void describe(Halide::OutputImageParam buffer, const Array& array) {
    for (int k = 0; k < buffer.dimensions(); ++k) {
      const size_t axis = array.extents.size() - 1 - k;
      const std::optional<int64_t> stride = array.strides[axis].constant();
      buffer.dim(k).set_min(0).set_stride(stride ? narrow(*stride) : Expr());
      buffer.dim(k).set_estimate(0, estimate(array.extents[axis]));
      estimated[fmt::format("{}.min.{}", buffer.name(), k)] = 0;
      estimated[fmt::format("{}.extent.{}", buffer.name(), k)] = estimate(array.extents[axis]);
      if (array.extents[axis].constant()) buffer.dim(k).set_extent(estimate(array.extents[axis]));
    }
  }

  void declare(const Array& array) {
    const std::string name = fmt::format("array{}", funcs_.size());
    if (array.role != Role::kInput) {
      funcs_.emplace_back(name);
      return;
    }
    const Halide::ImageParam input(halide_type(array.type), narrow(std::ssize(array.extents)),
                                   name);
    describe(input, array);
    arguments.push_back(input);
    funcs_.push_back(input);
  }

  Expr load(const Scalar& node, const Point& at) const {
    const Access& access = node->loaded();
    Point index;
    for (size_t k = access.index.size(); k-- > 0;) {
      Expr position = Halide::Internal::simplify(translate_.index(access.index[k], at));
      for (const Scalar& offset : node->operands)
        position += Halide::cast<int32_t>(value(offset, at));
      if (node->dim != 1 || !node->operands.empty())
        position = clamp(likely(position), 0, translate_.index(access.shape[k] - 1));
      index.push_back(position);
    }
    return funcs_[access.buffer](index);
  }

  Expr value(const Scalar& scalar, const Point& at, const Expr& reduced = {}) const {
    return translate_.value(scalar, at, [&](const Scalar& node) {
      return node->access ? load(node, at) : node->op == Op::kReduced ? reduced : Expr();
    });
  }

  // One step of a reduction. Sums of floats are Halide's own, so that it may fuse and regroup them.
  Expr combined(const Reduction& sum, const Expr& previous, const Point& at) const {
    const Scalar term = select(sum.when, sum.term(), sum.identity());
    if (sum.combine != Op::kAdd || !term.type().is_float() || term.type().bytes() < 4)
      return value(apply(sum.combine, Scalar::reduced(term.type()), term), at, previous);
    Expr product = value(sum.factors.front(), at);
    for (const Scalar& factor : sum.factors | std::views::drop(1)) product *= value(factor, at);
    if (sum.when == 1) return previous + product;
    return previous + strict::select(translate_.condition(sum.when, at), product,
                                     Halide::cast(product.type(), 0));
  }

  void define_total(const Func& total, const Reduction& sum, const std::vector<Halide::Var>& vars,
                    Point at) const {
    std::vector<size_t> loops;
    Halide::Region ranges;
    for (size_t k = sum.extents.size(); k-- > 0;) {
      if (sum.extents[k] == 1 && (k > 0 || !loops.empty())) continue;
      loops.push_back(at.size() + k);
      ranges.emplace_back(0, translate_.index(sum.extents[k]));
    }
    const Halide::RDom terms(ranges, total.name() + "_term");
    at.resize(at.size() + sum.extents.size(), 0);
    for (int k = 0; k < terms.dimensions(); ++k) at[loops[k]] = terms[k];

    total(vars) = value(sum.identity(), {});
    const Expr previous = total(vars), next = combined(sum, previous, at);
    // The select ties the update to its domain where no term depends on it.
    total(vars) = Halide::Internal::expr_uses_var(next, terms.x.name())
                      ? next
                      : strict::select(terms.x < 0, previous, next);
  }

  void define(const Stage& stage) {
    Func func = funcs_[stage.store.buffer];
    const Array& array = form_.arrays[stage.store.buffer];
    std::vector<Halide::Var> vars;
    Point at(stage.extents.size(), 0);
    for (const Dim& axis : std::views::reverse(stage.store.index)) {
      vars.emplace_back(fmt::format("axis{}", vars.size()));
      if (axis.has_axes()) at[axis.atom()->id] = vars.back();
    }

    if (array.role == Role::kInner && stage.reduction)
      return define_total(func, stage.sum(), vars, at);
    Expr reduced;
    if (stage.reduction) {
      const Func total(func.name() + "_total");
      define_total(total, stage.sum(), vars, at);
      reduced = total(vars);
    }
    func(vars) = finished(stage, at, reduced);
    if (array.role != Role::kOutput) return;

    describe(func.output_buffer(), array);
    for (size_t k = 0; k < vars.size(); ++k) {
      const Dim& extent = array.extents[vars.size() - 1 - k];
      func.set_estimate(vars[k], 0, estimate(extent));
      if (extent.constant()) func.bound(vars[k], 0, estimate(extent));
    }
    outputs.push_back(func);
  }

  // LLVM must not take the result of a relaxed sum to be finite.
  Expr finished(const Stage& stage, const Point& at, const Expr& reduced) const {
    return translate_.value(stage.value, at, [&](const Scalar& node) -> Expr {
      if (!node->access && node->op != Op::kReduced) return {};
      const Expr element = node->access ? load(node, at) : reduced;
      const bool is_sum = !node->access || funcs_[node->loaded().buffer].has_update_definition();
      return is_sum && node.type().is_float() ? builder_.opaque(element) : element;
    });
  }

  PureForm form_;
  std::vector<int64_t> estimates_;
  PipelineBuilder builder_;
  const Translator& translate_;
  std::vector<Func> funcs_;  // Of each array.
};

}  // namespace

uint32_t halide_type_code(DType type) { return halide_type_t(halide_type(type)).as_u32(); }

RoutineModule autoschedule(const Autoscheduled& attempt, const Machine& machine,
                           const std::string& name) {
  using Halide::Target;
  const Target target = Target(machine.halide_target)
                            .without_feature(Target::NoAsserts)
                            .with_feature(Target::UserContext);
  Halide::AutoschedulerParams settings(attempt.autoscheduler);
  for (const auto& [parameter, value] : attempt.parameters)
    settings.extra.emplace(parameter, std::to_string(value));
  if (machine.device == Device::kCuda && attempt.autoscheduler == "Mullapudi2016")
    settings.extra.emplace("experimental_gpu_schedule", "1");

  const Definition definition(attempt, machine);
  Halide::Pipeline pipeline(definition.outputs);
  load_plugin(attempt.autoscheduler);
  pipeline.apply_autoscheduler(target, settings);

  const std::unique_ptr<Halide::Internal::IRMutator> checks =
      quiet_checks_pass(machine.device, definition.estimated);
  pipeline.add_custom_lowering_pass(checks.get(), nullptr);
  return {.module = pipeline.compile_to_module(definition.arguments, name, target,
                                               Halide::LinkageType::External)};
}

}  // namespace fluorite
