// The operators on sequences. Each leaves only operators on tensors behind, if anything.

#include <fmt/format.h>

#include <algorithm>

#include "graph/onnx/schema.h"
#include "graph/op_view.h"
#include "graph/structure/operators.h"
#include "graph/structure/part.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

// For reading attributes.
OpView view(Tracer& tracer, const Node& source) { return {tracer.graph(), source, {}}; }

bool has_input(const Node& source, size_t k) {
  return k < source.inputs.size() && source.inputs[k];
}

// The elements of an input, if all are constants.
std::optional<Integers> constants(Tracer& tracer, const Node& source, size_t k) {
  const ValueId id = tracer.tensor(source, k);
  const TensorType type = tracer.type(id);
  const Value& value = tracer.graph().values[id];
  if (type.element != kInt32 && type.element != kInt64) {
    throw Error(describe(source),
                {.cause = fmt::format("its input '{}' is {}", value.name, to_string(type)),
                 .remedy = "cast it to one of int32, int64"});
  }
  if (!value.is_known()) return std::nullopt;
  Integers elements;
  for (int64_t at = 0; at < type.static_size().value_or(0); ++at) {
    const Dim element = tracer.graph().facts.simplify(as_formula(value.element(at).value()));
    if (!element.constant()) return std::nullopt;
    elements.push_back(element.constant().value_or(0));
  }
  return elements;
}

// Counts a negative position from the end of the sequence that is the source's first input.
ptrdiff_t position(Tracer& tracer, const Node& source, size_t k, bool may_be_end = false) {
  const std::optional<Integers> given = constants(tracer, source, k);
  if (!given) {
    throw Unsupported(describe(source),
                      {.cause = "its position is not known at compile time",
                       .remedy = "make it a constant, or use a tensor in place of the sequence"});
  }
  if (given->size() != 1) {
    throw Error(describe(source), {"its position is not one number", "make it a scalar"});
  }
  const int64_t at = given->front(), length = std::ssize(tracer.sequence(source, 0).tensors);
  if (at >= -length && at < length + (may_be_end ? 1 : 0)) return at < 0 ? at + length : at;
  throw Error(describe(source),
              {.cause = fmt::format("position {} is outside a sequence of {} tensors", at, length),
               .remedy = "keep the position within the sequence"});
}

void give(Tracer& tracer, const Node& source, std::string_view rule, const Sequence& sequence) {
  for (const ValueId id : sequence.tensors) {
    const Value &first = tracer.graph().values[sequence.tensors[0]],
                &one = tracer.graph().values[id];
    if (one.type.element == first.type.element) continue;
    throw Error(describe(source),
                {.cause = fmt::format("'{}' is {}, but '{}' is {}", first.name,
                                      to_string(first.type), one.name, to_string(one.type)),
                 .remedy = "cast the tensors of a sequence to one element type"});
  }
  tracer.record(rule, source);
  tracer.define(source, {sequence});
}

void give(Tracer& tracer, const Node& source, std::string_view rule, ValueId tensor) {
  tracer.record(rule, source);
  tracer.define(source, {tensor});
}

// Also SequenceEmpty.
void trace_construct(Tracer& tracer, const Node& source) {
  Sequence result;
  for (size_t k = 0; k < source.inputs.size(); ++k) {
    result.tensors.push_back(tracer.tensor(source, k));
  }
  give(tracer, source, "fold_sequence", result);
}

void trace_insert(Tracer& tracer, const Node& source) {
  std::vector<ValueId> tensors = tracer.sequence(source, 0).tensors;
  const ptrdiff_t at =
      has_input(source, 2) ? position(tracer, source, 2, /*may_be_end=*/true) : std::ssize(tensors);
  tensors.insert(tensors.begin() + at, tracer.tensor(source, 1));
  give(tracer, source, "edit_sequence", {.tensors = tensors, .is_edited = true});
}

void trace_erase(Tracer& tracer, const Node& source) {
  std::vector<ValueId> tensors = tracer.sequence(source, 0).tensors;
  if (tensors.empty()) {
    throw Error(describe(source), {"the sequence is empty", "erase only what was inserted"});
  }
  tensors.erase(has_input(source, 1) ? tensors.begin() + position(tracer, source, 1)
                                     : tensors.end() - 1);
  give(tracer, source, "edit_sequence", {.tensors = tensors, .is_edited = true});
}

void trace_at(Tracer& tracer, const Node& source) {
  const Sequence sequence = tracer.sequence(source, 0);
  const std::vector<ValueId>& tensors = sequence.tensors;
  const ValueId index = tracer.tensor(source, 1);
  const auto is_like_first = [&](ValueId id) { return tracer.type(id) == tracer.type(tensors[0]); };
  if (!constants(tracer, source, 1) && tracer.type(index).rank() == 0 && !tensors.empty() &&
      std::ranges::all_of(tensors, is_like_first)) {
    const std::string name = tracer.output_name(source, 0);
    const ValueId all = stack(tracer, source, tensors, 0, name + "_choices");
    return give(tracer, source, "fold_sequence",
                Part(tracer, source, "Gather", {all, index}).add(name));
  }
  give(tracer, source, sequence.is_edited ? "sequence_at_through_edit" : "sequence_at",
       tensors[position(tracer, source, 1)]);
}

void trace_length(Tracer& tracer, const Node& source) {
  const int64_t length = std::ssize(tracer.sequence(source, 0).tensors);
  give(tracer, source, "fold_sequence",
       tracer.add_known(tracer.output_name(source, 0), {kInt64}, {length}));
}

[[noreturn]] void reject_length(const Node& source, const std::string& length) {
  throw Unsupported(
      describe(source),
      {.cause = fmt::format("it would give a sequence of {} tensors", length),
       .remedy = fmt::format("make that a constant of at most {}, with --dim if it is an extent",
                             kMaxUnrolled)});
}

// The lengths of the pieces, where 'split' is one number or is left out.
Integers even_lengths(Tracer& tracer, const Node& source, const Dim& extent) {
  const std::optional<Integers> given =
      has_input(source, 1) ? constants(tracer, source, 1) : Integers{1};
  if (!given) reject_length(source, "an unknown number of");
  if (given->front() <= 0) {
    throw Error(describe(source),
                {fmt::format("'split' is {}", given->front()), "make it at least 1"});
  }
  const int64_t length = std::min(given->front(), kMaxElements);
  const Dim count = ceil_div(extent, length);
  if (!extent.constant() || count.constant() > kMaxUnrolled)
    reject_length(source, to_string(count));
  Integers lengths;
  for (int64_t left = extent.constant().value_or(0); left > 0; left -= length) {
    lengths.push_back(std::min(left, length));
  }
  return lengths;
}

// Where 'split' is a list that varies, which older opsets' Split cannot take.
std::vector<ValueId> split_by_input(Tracer& tracer, const Node& source, int64_t axis) {
  const std::string name = tracer.output_name(source, 0);
  const ValueId lengths = Part(tracer, source, "Cast", {tracer.tensor(source, 1)})
                              .set("to", int64_t{element_code(kInt64)})
                              .add("split");
  const Dim count = tracer.type(lengths).size();
  if (count.constant().value_or(kMaxElements) > kMaxUnrolled)
    reject_length(source, to_string(count));
  return Part(tracer, in_opset(source, kFirstOpsetWithListInputs), "Split",
              {tracer.tensor(source, 0), lengths})
      .set("axis", axis)
      .add(name, count.constant().value_or(0));
}

void trace_split(Tracer& tracer, const Node& source) {
  const OpView op = view(tracer, source);
  const ValueId whole = tracer.tensor(source, 0);
  const Shape shape = tracer.type(whole).shape;
  const auto axis = static_cast<int64_t>(op.axis(op.integer("axis", 0), shape.size()));
  const bool is_listed = has_input(source, 1) && tracer.type(tracer.tensor(source, 1)).rank() > 0;
  const std::optional<Integers> lengths =
      is_listed ? constants(tracer, source, 1) : even_lengths(tracer, source, shape[axis]);
  if (lengths && std::ssize(*lengths) > kMaxUnrolled)
    reject_length(source, std::to_string(lengths->size()));

  const std::string name = tracer.output_name(source, 0);
  Sequence result;
  if (!lengths) {
    result.tensors = split_by_input(tracer, source, axis);
  } else if (is_listed || !lengths->empty()) {
    result.tensors = Part(tracer, source, "Split", {whole})
                         .set("axis", axis)
                         .set_list("split", *lengths)
                         .add(name, lengths->size());
  }
  if (!has_input(source, 1) && !op.flag("keepdims", true)) {
    for (ValueId& piece : result.tensors) {
      piece = Part(tracer, source, "Squeeze", {piece}).set_list("axes", {axis}).add(name);
    }
  }
  give(tracer, source, "fold_sequence", result);
}

void trace_concat(Tracer& tracer, const Node& source) {
  const OpView op = view(tracer, source);
  const std::vector<ValueId> tensors = tracer.sequence(source, 0).tensors;
  if (tensors.empty()) op.reject({"the sequence is empty", "give it at least one tensor"});
  const int64_t axis = op.integer("axis", 0);
  const std::string name = tracer.output_name(source, 0);
  give(tracer, source, "fold_sequence",
       op.flag("new_axis") ? stack(tracer, source, tensors, axis, name)
                           : Part(tracer, source, "Concat", tensors).set("axis", axis).add(name));
}

void trace_map(Tracer& tracer, const Node& source) {
  const size_t length = tracer.sequence(source, 0).tensors.size();
  std::vector<Traced> results(source.outputs.size(), Sequence{});
  for (size_t at = 0; at < length; ++at) {
    std::vector<Traced> arguments;
    for (size_t k = 0; k < source.inputs.size(); ++k) {
      const auto* sequence = std::get_if<Sequence>(&tracer.input(source, k));
      if (sequence && sequence->tensors.size() != length) {
        throw Error(describe(source), {"its sequences differ in length", "give them one length"});
      }
      arguments.emplace_back(sequence ? sequence->tensors[at] : tracer.tensor(source, k));
    }
    const std::vector<Traced> mapped = tracer.splice(source.bodies.front(), arguments);
    for (size_t k = 0; k < results.size(); ++k) {
      const ValueId* tensor = std::get_if<ValueId>(&mapped[k]);
      if (!tensor) throw Error(describe(source), {"its body gives a sequence", "give tensors"});
      std::get<Sequence>(results[k]).tensors.push_back(*tensor);
    }
  }
  tracer.record("fold_sequence", source);
  tracer.define(source, results);
}

constexpr StructureDef kOps[] = {
    {"ConcatFromSequence", trace_concat},   {"SequenceAt", trace_at},
    {"SequenceConstruct", trace_construct}, {"SequenceEmpty", trace_construct},
    {"SequenceErase", trace_erase},         {"SequenceInsert", trace_insert},
    {"SequenceLength", trace_length},       {"SequenceMap", trace_map},
    {"SplitToSequence", trace_split},
};

}  // namespace

ValueId stack(Tracer& tracer, const Node& source, const std::vector<ValueId>& tensors, int64_t axis,
              const std::string& name) {
  std::vector<ValueId> slices;
  for (const ValueId id : tensors) {
    slices.push_back(Part(tracer, source, "Unsqueeze", {id})
                         .set_list("axes", {axis})
                         .add(fmt::format("{}[{}]", name, slices.size())));
  }
  return Part(tracer, source, "Concat", slices).set("axis", axis).add(name);
}

std::span<const StructureDef> sequence_operators() { return kOps; }

}  // namespace fluorite
