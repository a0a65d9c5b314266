#include "graph/structure/loop.h"

#include <fmt/format.h>

#include <set>

#include "graph/body.h"
#include "graph/structure/operators.h"
#include "graph/structure/part.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

// Pairs of a carried tensor and one of its axes.
using CarriedAxes = std::set<std::pair<size_t, size_t>>;

// One attempt to type a Loop, on the guess that only the `changing` extents differ between
// iterations. Each of those gets a symbol.
class LoopTracer {
 public:
  LoopTracer(Tracer& tracer, const Node& source, const LoopInputs& inputs, CarriedAxes changing)
      : tracer_(tracer),
        graph_(tracer.graph()),
        source_(source),
        inputs_(inputs),
        initial_(flatten(inputs.carried)),
        names_(tensor_names(tracer, source, inputs.carried)),
        changing_(std::move(changing)),
        first_own_symbol_(static_cast<int>(graph_.bindings.size())),
        node_{.origin = source.origin, .opset = source.opset} {}

  // Gives the extents that were seen to change. If they are the guess, the Loop can be added.
  CarriedAxes trace_body() {
    declare_symbols();
    body_ =
        tracer_.open_body(inputs_.body.name, both(inputs_.allows(number_), not_equal(goes_on_, 0)));
    Iteration iteration;
    {
      const BodyScope scope(graph_, body_);
      iteration = trace_inside();
    }
    if (!same_form(inputs_.carried, iteration.carried)) {
      throw Unsupported(
          describe(source_),
          {.cause = "a sequence that it carries changes its length",
           .remedy = fmt::format("use a scan output, or a constant trip count of at most {}",
                                 kMaxUnrolled)});
    }
    return compare_carried();
  }

  std::vector<Traced> add_loop() && {
    hoist_guards(graph_, body_, inputs_.is_entered(), first_own_symbol_);
    std::vector<ValueId> outputs;
    for (size_t k = 0; k < carried_.size(); ++k) {
      outputs.push_back(tracer_.add_value({.name = names_[k], .type = carried_[k]}));
    }
    std::vector<Traced> results = unflatten(outputs, inputs_.carried);
    while (1 + outputs.size() < body_.outputs.size()) {
      const std::string name = tracer_.output_name(source_, results.size());
      const TensorType type = scan_type(result_type(outputs.size()), name);
      results.emplace_back(outputs.emplace_back(tracer_.add_value({.name = name, .type = type})));
    }

    for (const std::optional<Decider>& decider : {inputs_.trip_count, inputs_.condition}) {
      node_.inputs.push_back(decider ? std::optional(decider->value) : std::nullopt);
    }
    node_.inputs.insert(node_.inputs.end(), initial_.begin(), initial_.end());
    node_.outputs = {outputs.begin(), outputs.end()};
    node_.bodies = {std::move(body_)};
    tracer_.add_control(std::move(node_));
    return results;
  }

 private:
  Dim declare(const Dim& symbol, const Dim& start) {
    return node_.symbols.emplace_back(symbol, start).symbol;
  }

  void declare_symbols() {
    const auto& controls = inputs_.body.controls;
    number_ = declare(tracer_.add_extent_symbol(controls[0].name), 0);
    graph_.bindings.back().typical = 1;
    if (inputs_.condition) {
      goes_on_ = declare(tracer_.add_symbol(controls[1].name), inputs_.condition->formula);
    }
    for (const ValueId id : initial_) carried_.push_back(tracer_.type(id));
    for (const auto& [k, axis] : changing_) {
      Dim& extent = carried_[k].shape[axis];
      extent = declare(tracer_.add_extent_symbol(fmt::format("{}.{}", names_[k], axis)), extent);
    }
  }

  Iteration trace_inside() {
    graph_.facts.assume(inputs_.is_entered());
    // Exporters write the largest int64 for "no limit", and proofs would overflow on it.
    if (inputs_.allows(kMaxElements) != 1) graph_.facts.assume(inputs_.allows(number_));

    std::vector<ValueId> carried;
    for (size_t k = 0; k < carried_.size(); ++k) {
      carried.push_back(tracer_.add_value({.name = names_[k], .type = carried_[k]}));
    }
    Iteration iteration = trace_iteration(tracer_, source_, inputs_.body, number_,
                                          unflatten(carried, inputs_.carried));
    body_.inputs = flatten({Sequence{iteration.inputs}, Sequence{carried}});
    body_.updates = {{number_, number_ + 1}};
    graph_.outputs = flatten({decide_whether_to_go_on(iteration.condition),
                              Sequence{flatten(iteration.carried)}, Sequence{iteration.scanned}});
    return iteration;
  }

  // Gives the body's first output. ONNX ignores it unless the Loop has a condition.
  ValueId decide_whether_to_go_on(const Traced& condition) {
    ValueId output = body_.inputs[LoopInputs::kCondition];
    if (inputs_.condition) {
      const Decider next = read_decider(tracer_, source_, condition, kBool, "body's condition");
      body_.updates.push_back({goes_on_, next.formula});
      may_break_ = next.formula != 1;
      output = next.value;
    }
    if (inputs_.trip_count || may_break_) return output;
    throw Error(describe(source_),
                {.cause = "it never ends",
                 .remedy = "give it a trip count, or a condition input that its body makes false"});
  }

  // Of a carried value or a scan output, as the body sees it at its end.
  TensorType result_type(size_t k) const {
    const TensorType& type = graph_.values[body_.outputs[1 + k]].type;
    return {type.element, body_.facts.simplify(type.shape)};
  }

  CarriedAxes compare_carried() {
    CarriedAxes seen = changing_;
    for (size_t k = 0; k < carried_.size(); ++k) {
      const TensorType &before = carried_[k], after = result_type(k);
      check_alike(source_, names_[k], before, "before an iteration", after, "after it");
      for (size_t axis = 0; axis < before.rank(); ++axis) {
        if (changing_.contains({k, axis})) {
          body_.updates.push_back({before.shape[axis], after.shape[axis]});
        } else if (!body_.facts.proves(equal(before.shape[axis], after.shape[axis]))) {
          seen.emplace(k, axis);
        }
      }
    }
    return seen;
  }

  Dim iteration_count() const {
    if (may_break_ || !inputs_.trip_count) return number_;
    return select(inputs_.condition ? inputs_.condition->formula : 1,
                  max(inputs_.trip_count->formula, 0), 0);
  }

  TensorType scan_type(const TensorType& slice, const std::string& name) {
    TensorType type{slice.element, {graph_.facts.simplify(iteration_count())}};
    for (const Dim& extent : slice.shape) {
      // With no iterations, no guard has kept the formula from being negative.
      type.shape.push_back(has_symbol_from(extent, first_own_symbol_)
                               ? first_seen(extent, name, type.rank())
                               : graph_.facts.simplify(max(extent, 0)));
    }
    return type;
  }

  // An extent of a scan output that might differ between iterations, and must not.
  Dim first_seen(const Dim& extent, const std::string& name, size_t axis) {
    Dim seen = declare(tracer_.add_extent_symbol(fmt::format("{}.{}", name, axis)), 0);
    body_.updates.push_back({seen, extent});
    body_.guards.push_back(
        {.condition = either(equal(number_, 0), equal(seen, extent)),
         .subject = describe(source_),
         .cause = {"axis {} of its scan output '{}' was {}, but is {} in iteration {}",
                   {std::to_string(axis), name, seen, extent, number_}},
         .remedy = "give a scan output one shape in every iteration"});
    return seen;
  }

  Tracer& tracer_;
  Graph& graph_;
  const Node& source_;
  const LoopInputs& inputs_;
  std::vector<ValueId> initial_;
  std::vector<std::string> names_;
  CarriedAxes changing_;
  int first_own_symbol_;

  Node node_;
  Body body_;
  std::vector<TensorType> carried_;  // At the start of each iteration, and after the last.
  Dim number_, goes_on_ = 1;
  bool may_break_ = false;
};

LoopBody read_body(Tracer& tracer, const Node& source) {
  const Body& written = source.bodies.front();
  LoopBody body{.name = written.name,
                .has_scan_outputs = written.outputs.size() >= written.inputs.size(),
                .trace = [&](const auto& arguments) { return tracer.splice(written, arguments); }};
  const OnnxGraph& model = tracer.model();
  for (size_t k = 0; k < body.controls.size(); ++k) {
    const auto declared = model.declared_ranks.find(written.inputs[k]);
    body.controls.at(k) = {.name = model.value_names[written.inputs[k]],
                           .rank = declared == model.declared_ranks.end() ? 0 : declared->second};
  }
  return body;
}

Decider read_trip_count(Tracer& tracer, const Node& source, const Traced& given) {
  Decider count = read_decider(tracer, source, given, kInt64, "trip count");
  if (count.formula.constant().value_or(0) < 0) count.formula = 0;
  return count;
}

LoopInputs read_inputs(Tracer& tracer, const Node& source) {
  LoopInputs inputs{.body = read_body(tracer, source)};
  if (source.inputs[LoopInputs::kTripCount]) {
    inputs.trip_count =
        read_trip_count(tracer, source, tracer.input(source, LoopInputs::kTripCount));
  }
  if (source.inputs[LoopInputs::kCondition]) {
    const Traced& given = tracer.input(source, LoopInputs::kCondition);
    inputs.condition = read_decider(tracer, source, given, kBool, "condition");
  }
  for (size_t k = LoopInputs::kFirstCarried; k < source.inputs.size(); ++k) {
    inputs.carried.push_back(tracer.input(source, k));
  }
  return inputs;
}

// Guesses that no carried extent changes, and tries again for as long as more are seen to.
std::vector<Traced> keep_loop(Tracer& tracer, const Node& source, const LoopInputs& inputs) {
  // Only its body can give the types of a Loop's scan outputs, even if it never runs.
  const bool needs_body = inputs.body.has_scan_outputs;
  if (!needs_body && tracer.graph().facts.proves(negation(inputs.is_entered()))) {
    tracer.record("unroll_loop", source);
    return inputs.carried;
  }
  const Tracer::Mark start = tracer.mark();
  for (CarriedAxes guess;; tracer.rewind(start)) {
    LoopTracer attempt(tracer, source, inputs, guess);
    CarriedAxes seen;
    try {
      seen = attempt.trace_body();
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& fault) {
      // The first guess holds for the first iteration, so that one would fail.
      if (needs_body || !guess.empty() || inputs.is_entered() == 1) throw;
      tracer.rewind(start);
      forbid_body(tracer, source, inputs.body.name, inputs.is_entered(), fault);
      return inputs.carried;
    }
    if (seen == guess) return std::move(attempt).add_loop();
    guess = std::move(seen);
  }
}

std::vector<Traced> keep_or_unroll(Tracer& tracer, const Node& source, const LoopInputs& inputs) {
  const Tracer::Mark start = tracer.mark();
  try {
    return keep_loop(tracer, source, inputs);
  } catch (const Unsupported&) {
    // Lengths, ranks and positions that vary between iterations are constants in each.
    tracer.rewind(start);
    tracer.record("unroll_loop", source);
    std::optional<std::vector<Traced>> results = unroll(tracer, source, inputs);
    if (!results) throw;
    return *std::move(results);
  }
}

}  // namespace

void trace_loop(Tracer& tracer, const Node& source) {
  tracer.define(source, keep_or_unroll(tracer, source, read_inputs(tracer, source)));
}

std::vector<ValueId> repeat(Tracer& tracer, const Node& source, ValueId count,
                            const std::vector<ValueId>& carried, const Step& step) {
  Node loop{.origin = {.op_type = "Loop"}, .opset = source.opset};
  make_part_of(source, loop);
  const auto trace = [&](const std::vector<Traced>& arguments) {
    const std::vector<ValueId> given = flatten(arguments);
    const std::vector<ValueId> results =
        step(given.front(), {given.begin() + LoopInputs::kFirstCarried, given.end()});
    std::vector<Traced> outputs = {arguments[LoopInputs::kCondition]};
    outputs.insert(outputs.end(), results.begin(), results.end());
    return outputs;
  };
  return flatten(keep_or_unroll(tracer, loop,
                                {.trip_count = read_trip_count(tracer, loop, count),
                                 .carried = {carried.begin(), carried.end()},
                                 .body = {.has_scan_outputs = true, .trace = trace}}));
}

}  // namespace fluorite
