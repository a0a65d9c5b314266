#include "graph/op_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "graph/unsupported.h"

namespace fluorite {

OpView::OpView(const Graph& graph, const Node& node, OpHooks hooks)
    : graph_(graph), node_(node), hooks_(std::move(hooks)) {}

bool OpView::has_input(size_t input) const { return input < input_count() && node_.inputs[input]; }

bool OpView::has_output(size_t output) const {
  return output < output_count() && node_.outputs[output];
}

const Value& OpView::input_value(size_t input) const {
  if (has_input(input)) return graph_.values[*node_.inputs[input]];
  reject(
      {.cause = fmt::format("its input {} is left out", input), .remedy = "name a value for it"});
}

TensorType OpView::input_type(size_t input) const {
  const TensorType& type = input_value(input).type;
  return {type.element, graph_.facts.simplify(type.shape)};
}

TensorType OpView::output_type(size_t output) const {
  return graph_.values[node_.outputs.at(output).value()].type;
}

int64_t OpView::integer(std::string_view name, int64_t fallback) const {
  return attribute<int64_t>(name).value_or(fallback);
}

double OpView::real(std::string_view name, float fallback) const {
  return attribute<double>(name).value_or(fallback);
}

bool OpView::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

std::string OpView::choice(std::string_view name,
                           const std::vector<std::string_view>& choices) const {
  std::string chosen = attribute<std::string>(name).value_or(std::string(choices.front()));
  if (std::ranges::find(choices, chosen) != choices.end()) return chosen;
  reject({.cause = fmt::format("'{}' is '{}'", name, chosen),
          .remedy = fmt::format("use one of {}", fmt::join(choices, ", "))});
}

Problem OpView::unknown_contents(size_t input, std::string remedy) const {
  return {fmt::format("the contents of '{}' are not known at compile time", input_name(input)),
          std::move(remedy)};
}

Shape OpView::dims(size_t input) const {
  const Value& value = input_value(input);
  const std::optional<int64_t> size = input_type(input).static_size();
  if (size == 0) return {};
  if (!size || !value.is_known()) {
    constexpr char kRemedy[] =
        "give it a small, fixed shape, or compute it from constants and shapes alone";
    throw UnknownOperand(describe(node_), unknown_contents(input, kRemedy), input);
  }
  Shape elements;
  for (int64_t position = 0; position < *size; ++position) {
    elements.push_back(as_formula(value.element(position).value()));
  }
  return graph_.facts.simplify(elements);
}

std::optional<Shape> OpView::dims(std::string_view attribute, size_t input) const {
  if (has_input(input)) return dims(input);
  const std::optional<Integers> list = this->attribute<Integers>(attribute);
  return list ? std::optional(Shape(list->begin(), list->end())) : std::nullopt;
}

std::optional<Integers> OpView::integers(std::string_view attribute, size_t input) const {
  if (!has_input(input)) return this->attribute<Integers>(attribute);
  const auto unknown = [&] {
    return Unsupported(describe(node_),
                       unknown_contents(input,
                                        "it decides a rank or an axis, so make it a constant that "
                                        "is not also an input of the model"));
  };
  if (!input_value(input).is_known() && input_type(input).size() != 0) throw unknown();
  Integers list;
  for (const Dim& element : dims(input)) {
    const std::optional<int64_t> constant = element.constant();
    if (!constant) throw unknown();
    list.push_back(*constant);
  }
  return list;
}

std::optional<Number> OpView::number(size_t input) const {
  const Value& value = input_value(input);
  if (!value.data || value.type.size() != 1) return std::nullopt;
  return std::get<Number>(value.element(0).value());
}

std::optional<std::vector<double>> OpView::reals(size_t input) const {
  const Value& value = input_value(input);
  if (!value.data) return std::nullopt;
  std::vector<double> elements(value.type.static_size().value());
  for (size_t k = 0; k < elements.size(); ++k) {
    elements[k] = std::get<double>(std::get<Number>(value.element(k).value()));
  }
  return elements;
}

size_t OpView::axis(int64_t axis, size_t rank) const {
  const auto count = static_cast<int64_t>(rank);
  if (axis >= -count && axis < count) return axis < 0 ? axis + count : axis;
  reject({.cause = fmt::format("axis {} does not exist in a tensor of rank {}", axis, rank),
          .remedy = rank == 0 ? "give it a tensor that is not a scalar"
                              : fmt::format("use an axis from {} to {}", -count, count - 1)});
}

Axes OpView::distinct_axes(const Integers& axes, size_t rank) const {
  Axes distinct;
  for (const int64_t written : axes) {
    const size_t position = axis(written, rank);
    if (std::ranges::find(distinct, position) != distinct.end()) {
      reject({.cause = fmt::format("{} names axis {} twice", axes, position),
              .remedy = "name each axis once"});
    }
    distinct.push_back(position);
  }
  return distinct;
}

void OpView::require(const Dim& condition, Message cause, std::string remedy) const {
  if (!hooks_.require || condition == 1) return;
  hooks_.require({condition, describe(node_), std::move(cause), std::move(remedy)});
}

void OpView::reject(const Problem& problem) const { throw Error(describe(node_), problem); }

Access OpView::access(size_t input, Index at) const {
  return {hooks_.buffer_of(node_.inputs.at(input).value()), input_shape(input), std::move(at)};
}

Scalar OpView::load(size_t input, Index at, Dim when) const {
  return load_as(input, input_shape(input), std::move(at), std::move(when));
}

Scalar OpView::load_as(size_t input, Shape view, Index at, Dim when) const {
  const Value& value = input_value(input);
  const DType type = value.type.element;
  if (const std::optional<Number> constant = number(input))
    return Scalar::constant(type, *constant);
  if (value.formulas.size() == 1) return cast(type, Scalar::of(value.formulas.front()));
  Access source = access(input, std::move(at));
  source.shape = std::move(view);
  return Scalar::load(type, std::move(source), std::move(when));
}

Scalar OpView::load_single(size_t input) const { return load_as(input, {}, {}); }

BufferId OpView::output_buffer(size_t output) const {
  return hooks_.buffer_of(node_.outputs.at(output).value());
}

Stage OpView::fill(size_t output, const Shape& shape, Scalar value) const {
  Stage stage = fill_part(output, shape, axes(shape.size()), std::move(value));
  stage.store.shape = shape;
  return stage;
}

Stage OpView::fill_part(size_t output, Shape extents, Index at, Scalar value) const {
  const TensorType type = output_type(output);
  ensure(value.type() == type.element, "a lowering agrees with its type rule");
  return {.extents = std::move(extents),
          .value = std::move(value),
          .store = {output_buffer(output), type.shape, std::move(at)},
          .origins = {node_.origin}};
}

Scalar OpView::precompute(const Shape& shape, const Scalar& value, Index at,
                          std::optional<Reduction> reduction) const {
  return tabulate(shape, value, std::move(reduction))(std::move(at));
}

Array OpView::input_array(size_t input) const {
  return {hooks_.buffer_of(node_.input(input)), input_type(input)};
}

Array OpView::output_array(size_t output) const {
  return {output_buffer(output), output_type(output)};
}

Array OpView::temporary(const TensorType& type,
                        const std::function<std::vector<Stage>(const Array&)>& stages) const {
  Array array{hooks_.add_temporary(type), type};
  hooks_.launch(stages(array));
  return array;
}

Array OpView::tabulate(const Shape& shape, const Scalar& value,
                       std::optional<Reduction> reduction) const {
  return temporary({value.type(), shape}, [&](const Array& array) {
    Stage stage = array.fill(value);
    stage.reduction = std::move(reduction);
    return std::vector{stage};
  });
}

}  // namespace fluorite
