#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "gather.h"

namespace fluorite::test {
namespace {

constexpr char kCastToInt32[] = "Cast <to = 6>";
constexpr char kCastToInt64[] = "Cast <to = 7>";

struct Transposed {
  const Branch& branch;
  std::string input, value;
};

Transposed transpose(ModelBuilder& model, const Branch& branch, const std::string& input) {
  const bool is_default = std::ranges::is_sorted(branch.permutation, std::greater());
  const std::string operation =
      is_default ? "Transpose" : fmt::format("Transpose <perm = {}>", branch.permutation);
  return {branch, input, model.node(operation, {input})};
}

// Shape arithmetic as one exporter writes it. Paddle2ONNX computes on one-element vectors, and
// PyTorch on scalars.
class ShapeArithmetic {
 public:
  ShapeArithmetic(ModelBuilder& model, Spelling spelling) : model_(model), spelling_(spelling) {}

  std::string product(const Transposed& tensor, int64_t begin, int64_t end) {
    if (begin == end) {
      return spelling_ == Spelling::kPaddle ? model_.integers({1}) : model_.integer(1);
    }
    std::string result = extent(tensor, begin);
    for (int64_t axis = begin + 1; axis < end; ++axis) {
      result = model_.node("Mul", {result, extent(tensor, axis)});
    }
    return result;
  }

  std::string as_vector(const std::string& value) {
    if (spelling_ == Spelling::kPaddle) return model_.node("Identity", {value});
    if (spelling_ == Spelling::kDynamo)
      return model_.node("Reshape", {value, model_.integers({-1})});
    return model_.node("Unsqueeze", {model_.node(kCastToInt64, {value}), model_.integers({0})});
  }

 private:
  std::string extent(const Transposed& tensor, int64_t axis) {
    if (spelling_ == Spelling::kDynamo) {
      const int64_t start = tensor.branch.permutation[axis];
      const std::string shape = fmt::format("Shape <start = {}, end = {}>", start, start + 1);
      return model_.node("Squeeze", {model_.node(shape, {tensor.input})});
    }
    const std::string shape = model_.node("Shape", {tensor.value});
    if (spelling_ == Spelling::kTorchScript) {
      return model_.node("Gather", {shape, model_.integer(axis)});
    }
    const std::string slice =
        model_.node("Slice", {shape, model_.integers({axis}), model_.integers({axis + 1})});
    return model_.node(kCastToInt64, {model_.node(kCastToInt32, {slice})});
  }

  ModelBuilder& model_;
  Spelling spelling_;
};

// The rows are read from `rows_from` and the columns from `columns_from`.
std::string computed_shape(ModelBuilder& model, const Transposed& tensor,
                           const Transposed& rows_from, const Transposed& columns_from) {
  ShapeArithmetic arithmetic(model, tensor.branch.spelling);
  const auto rows = [&] { return arithmetic.product(rows_from, 0, rows_from.branch.row_axes()); };
  const ShapeForm form = tensor.branch.shape_form;
  const auto columns = [&] {
    if (form == ShapeForm::kColumnsByDivision) {
      return model.node("Div", {arithmetic.product(tensor, 0, tensor.branch.rank()), rows()});
    }
    const Branch& branch = columns_from.branch;
    return arithmetic.product(columns_from, branch.row_axes(), branch.rank());
  };
  return model.node(
      "Concat <axis = 0>",
      {form == ShapeForm::kInferRows ? model.integers({-1}) : arithmetic.as_vector(rows()),
       form == ShapeForm::kInferColumns ? model.integers({-1}) : arithmetic.as_vector(columns())});
}

std::vector<int64_t> constant_shape(const Branch& branch) {
  if (branch.row_axes() == 1) return {0, -1};
  int64_t rows = 1;
  for (int64_t axis = 0; axis < branch.row_axes(); ++axis) {
    rows *= std::stoll(branch.dims[branch.permutation[axis]]);
  }
  return {rows, -1};
}

std::string flatten(ModelBuilder& model, const Gather& gather, const Transposed& tensor,
                    const Transposed& first) {
  const Branch& branch = tensor.branch;
  if (branch.spelling == Spelling::kFlatten) {
    const int64_t axis = branch.flatten_axis;
    return model.node(axis == 1 ? "Flatten" : fmt::format("Flatten <axis = {}>", axis),
                      {tensor.value});
  }
  if (branch.spelling == Spelling::kConstantShape) {
    return model.node("Reshape", {tensor.value, model.integers(constant_shape(branch))});
  }
  const Transposed& lender = branch.borrows_extent ? first : tensor;
  const std::string shape = gather.joins_rows() ? computed_shape(model, tensor, tensor, lender)
                                                : computed_shape(model, tensor, lender, tensor);
  const bool allow_zero = branch.spelling == Spelling::kDynamo;
  const std::string flat =
      model.node(fmt::format("Reshape <allowzero = {:d}>", allow_zero), {tensor.value, shape});
  return branch.spelling == Spelling::kPaddle ? model.node("Identity", {flat}) : flat;
}

}  // namespace

std::string add_gather(ModelBuilder& model, const Gather& gather) {
  std::vector<Transposed> transposed;
  std::vector<std::string> flattened;
  for (const Branch& branch : gather.branches) {
    const std::string input =
        model.input(gather.input_name(transposed.size()), branch.dims, gather.type);
    transposed.push_back(transpose(model, branch, input));
    flattened.push_back(flatten(model, gather, transposed.back(), transposed.front()));
  }
  const std::string concat = fmt::format("Concat <axis = {}>", gather.concat_axis);
  return model.output(model.node(concat, flattened), 2, gather.type);
}

std::string gather_model(const Gather& gather) {
  ModelBuilder model;
  add_gather(model, gather);
  return model.text();
}

}  // namespace fluorite::test
