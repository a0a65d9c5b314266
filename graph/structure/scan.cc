// Scan, as a Loop that picks a slice of each input. It is spelt in the model's own opset where
// that allows, so that `simplify` can write it out.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "graph/ops/shape_rules.h"
#include "graph/structure/loop.h"
#include "graph/structure/operators.h"
#include "graph/structure/part.h"

namespace fluorite {
namespace {

constexpr int kFirstOpsetWithSteps = 10, kFirstOpsetWithPadsInput = 11;

class ScanTracer {
 public:
  ScanTracer(Tracer& tracer, const Node& source)
      : tracer_(tracer),
        source_(source),
        op_(tracer.graph(), source,
            {.require = [&](Guard guard) { tracer.graph().require(std::move(guard)); }}),
        body_(source.bodies.front()),
        has_batch_(source.opset < kFirstScanWithoutBatch) {
    const int64_t scanned = op_.integer("num_scan_inputs", 0);
    const int64_t states = std::ssize(body_.inputs) - scanned;
    op_.require(scanned > 0 && states >= 0 && states <= std::ssize(body_.outputs),
                {"'num_scan_inputs' is {}, and its body has {} inputs and {} outputs",
                 {scanned, std::ssize(body_.inputs), std::ssize(body_.outputs)}},
                "scan at least one input, and give an output for each of the others");
    state_count_ = states;
  }

  std::vector<ValueId> trace() {
    std::vector<ValueId> inputs;
    for (size_t k = has_batch_ ? 1 : 0; k < source_.inputs.size(); ++k) {
      inputs.push_back(tracer_.tensor(source_, k));
    }
    return has_batch_ ? scan_each_of_batch(inputs) : scan(inputs, std::nullopt);
  }

 private:
  ValueId add(const char* op_type, const std::vector<ValueId>& inputs, int least_opset = 0) {
    return Part(tracer_, in_opset(source_, least_opset), op_type, inputs).add(name(op_type));
  }
  ValueId integer(int64_t scalar) { return tracer_.add_known(name("integer"), {kInt64}, {scalar}); }
  ValueId list(const Shape& entries) {
    return tracer_.add_known(name("integers"), {kInt64, {std::ssize(entries)}}, entries);
  }
  ValueId at(ValueId x, int64_t axis, ValueId position) {
    return Part(tracer_, source_, "Gather", {x, position}).set("axis", axis).add(name("slice"));
  }
  std::string name(std::string_view part) const {
    return fmt::format("{}/{}", tracer_.output_name(source_, 0), part);
  }

  Integers one_for_each(const char* attribute, size_t count) const {
    const Integers entries = op_.attribute<Integers>(attribute).value_or(Integers(count));
    require_length(op_, attribute, entries.size(), count);
    return entries;
  }

  // The extent that all have along their axes, as a scalar.
  ValueId common_extent(const std::vector<ValueId>& tensors, const Integers& axes) {
    Shape extents;
    for (const ValueId id : tensors) {
      const Shape shape = tracer_.type(id).shape;
      extents.push_back(shape[op_.axis(axes[extents.size()], shape.size())]);
      op_.require(
          equal(extents.front(), extents.back()),
          {"it steps through the extents {} and {} together", {extents.front(), extents.back()}},
          "make them equal");
    }
    const size_t axis = op_.axis(axes.front(), tracer_.type(tensors.front()).rank());
    return at(add("Shape", {tensors.front()}), 0, integer(static_cast<int64_t>(axis)));
  }

  std::vector<ValueId> scan(const std::vector<ValueId>& inputs, std::optional<ValueId> length) {
    const auto first_scanned = inputs.begin() + static_cast<ptrdiff_t>(state_count_);
    const std::vector<ValueId> scanned(first_scanned, inputs.end());
    const Integers axes = one_for_each("scan_input_axes", scanned.size());
    const Integers backwards =
        one_for_each(has_batch_ ? "directions" : "scan_input_directions", scanned.size());
    const ValueId count = length.value_or(common_extent(scanned, axes));

    const auto step = [&](ValueId number, const std::vector<ValueId>& states) {
      std::vector<Traced> arguments(states.begin(), states.end());
      for (size_t k = 0; k < scanned.size(); ++k) {
        const ValueId position =
            backwards[k] != 0 ? add("Sub", {add("Sub", {count, integer(1)}), number}) : number;
        arguments.emplace_back(at(scanned[k], axes[k], position));
      }
      const std::vector<Traced> results = tracer_.splice(body_, arguments);
      op_.require(same_form(results, std::vector<Traced>(results.size())),
                  "its body gives a sequence", "give tensors");
      return flatten(results);
    };
    return place_scan_outputs(
        repeat(tracer_, source_, count, {inputs.begin(), first_scanned}, step));
  }

  // A Loop stacks them forwards, along the first axis.
  std::vector<ValueId> place_scan_outputs(std::vector<ValueId> results) {
    const size_t count = results.size() - state_count_;
    const Integers axes = one_for_each("scan_output_axes", count);
    const Integers backwards = one_for_each("scan_output_directions", count);
    for (size_t k = 0; k < count; ++k) {
      ValueId& result = results[state_count_ + k];
      if (backwards[k] != 0) {
        const ValueId start = list({-std::numeric_limits<int64_t>::max()});
        result =
            add("Slice", {result, list({-1}), start, list({0}), list({-1})}, kFirstOpsetWithSteps);
      }
      Integers order = first_axes(tracer_.type(result).rank());
      const auto axis = static_cast<ptrdiff_t>(op_.axis(axes[k], order.size()));
      if (axis == 0) continue;
      std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
      result =
          Part(tracer_, source_, "Transpose", {result}).set("perm", order).add(name("stacked"));
    }
    return results;
  }

  // In opset 8, every tensor has a batch axis first, and each entry may have a length of its own.
  std::vector<ValueId> scan_each_of_batch(const std::vector<ValueId>& inputs) {
    const auto step = [&](ValueId entry, const std::vector<ValueId>& /*carried*/) {
      std::vector<ValueId> own;
      for (const ValueId id : inputs) own.push_back(at(id, 0, entry));
      if (!source_.inputs[0]) return scan(own, std::nullopt);

      std::vector<ValueId> results = scan(own, at(tracer_.tensor(source_, 0), 0, entry));
      for (size_t k = state_count_; k < results.size(); ++k) {
        const Shape shape = tracer_.type(results[k]).shape;
        Shape pads(2 * shape.size());
        pads[shape.size()] = tracer_.type(own.back()).shape.front() - shape.front();
        results[k] = add("Pad", {results[k], list(pads)}, kFirstOpsetWithPadsInput);
      }
      return results;
    };
    return repeat(tracer_, source_, common_extent(inputs, Integers(inputs.size())), {}, step);
  }

  Tracer& tracer_;
  const Node& source_;
  OpView op_;  // For attributes and checks.
  const Body& body_;
  bool has_batch_;
  size_t state_count_ = 0;
};

}  // namespace

void trace_scan(Tracer& tracer, const Node& source) {
  const std::vector<ValueId> results = ScanTracer(tracer, source).trace();
  tracer.define(source, {results.begin(), results.end()});
}

}  // namespace fluorite
