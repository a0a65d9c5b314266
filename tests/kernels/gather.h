// The pattern Concat(Flatten(Transpose(x0)), Flatten(Transpose(x1)), ...): its oracle, and its
// model in each of the ways that exporters spell it.
#pragma once

#include <string>
#include <vector>

#include "support/model_builder.h"
#include "support/tensor.h"

namespace fluorite::test {

enum class Spelling {
  kFlatten,
  kConstantShape,  // Reshape to [0, -1], or to constant extents where the flatten axis is not 1.
  // The others Reshape to a Concat of extents, which they read by:
  kPaddle,       // Slice(Shape(t)), through Casts, with Identity nodes scattered about.
  kTorchScript,  // Unsqueeze(Gather(Shape(t), k)).
  kDynamo,       // Shape<start, end>(x), through an axes-free Squeeze and a Reshape to [-1].
};

// What a computed shape holds.
enum class ShapeForm { kInferColumns, kInferRows, kBothProducts, kColumnsByDivision };

struct Branch {
  Dims dims;
  std::vector<int64_t> permutation;
  int64_t flatten_axis = 1;  // May be negative.
  Spelling spelling = Spelling::kFlatten;
  ShapeForm shape_form = ShapeForm::kInferColumns;
  bool borrows_extent = false;  // Reads the extent that all branches share from the first one.

  int64_t rank() const { return std::ssize(permutation); }
  // How many transposed axes make up the rows.
  int64_t row_axes() const { return flatten_axis < 0 ? flatten_axis + rank() : flatten_axis; }
};

struct Gather {
  std::string name = "x";
  std::vector<Branch> branches;
  int64_t concat_axis = 1;  // May be negative.
  ElementType type = kFloat32;

  bool joins_rows() const { return concat_axis == 0 || concat_axis == -2; }
  std::string input_name(size_t branch) const { return name + "_" + std::to_string(branch); }
};

// Adds the pattern, with its inputs, and returns the name of its output.
std::string add_gather(ModelBuilder& model, const Gather& gather);

// A model of the pattern alone.
std::string gather_model(const Gather& gather);

// Where one element of the output comes from.
struct Source {
  size_t branch;
  int64_t offset;
};

Array<Source> gather_sources(const Gather& gather, const std::vector<Shape>& input_shapes);

Tensor expected_gather(const Gather& gather, const Tensors& inputs);

}  // namespace fluorite::test
