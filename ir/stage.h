#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/facts.h"
#include "ir/scalar.h"

namespace fluorite {

// Along one spatial axis of a convolution, tap k joins output position o to input position
// o * stride + k * dilation - pad. In a transposed one, the input and the output trade places.
struct Window {
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad;
  bool transposed = false;
};

// The product of `factors` at each term, combined in any order.
struct Reduction {
  // All but the first are irregular. Such a stage has no value of its own: it takes its terms in
  // row-major order, and stores after each.
  enum class Form : uint8_t {
    kTotal,
    kScan,     // The total so far, which a term may read as Scalar::reduced. It has one axis.
    kScatter,  // The term, combined with the element that is there.
    kPlace,    // The term.
  };

  Shape extents;  // Of the reduced axes, which are numbered after the stage's own.
  std::vector<Scalar> factors;
  Op combine = Op::kAdd;  // Or kMul, kMin or kMax.
  Dim when = 1;           // Terms are left out elsewhere, and their factors are not evaluated.
  // If there are any, the stage's axes are a ContractionAxes, and only the terms that the windows
  // connect to an output are summed. All are transposed, or none is.
  std::vector<Window> windows;
  Op multiply = Op::kMul;  // Or kDotBytes.
  Form form = Form::kTotal;
  // Of a scatter or a place: an int64 that is added to the store's address. Where it is negative,
  // nothing is stored.
  std::optional<Scalar> target;

  Scalar term() const;
  // What one more term makes of Scalar::reduced.
  Scalar next() const;
  // The result where there are no terms.
  Scalar identity() const;
  bool is_transposed() const { return !windows.empty() && windows.front().transposed; }
};

// The axis numbers of a contraction with `rank` windows. Its two factors are the data, a function
// of (batch, group, channel, inputs), and the weight, a function of (group, feature, channel,
// taps). A matrix product has one window of one tap: its features are rows, its outputs columns.
struct ContractionAxes {
  static constexpr size_t kBatch = 0, kGroup = 1, kFeature = 2;
  size_t rank = 0;

  size_t output(size_t window) const { return 3 + window; }
  size_t channel() const { return 3 + rank; }
  size_t input(size_t window) const { return 4 + rank + window; }
  size_t tap(size_t window) const { return 4 + 2 * rank + window; }
};

// A node of the user's model.
struct Origin {
  size_t position = 0;  // In the model's order.
  std::string name;
  std::string op_type;

  auto operator<=>(const Origin&) const = default;
};

enum class StageKind : uint8_t { kGather, kReduce, kContract, kIrregular };

// For every point of `extents` where `when` holds, in any order: store = value. No two points, of
// this stage or of another, store to the same element. But a scatter or a place runs after the
// other stages of its buffer, and changes what they stored.
struct Stage {
  Shape extents;
  Scalar value;
  Access store;
  Dim when = 1;
  Dim active = 1;  // Has no axes. Where it is false the stage is empty, whatever its extents say.
  std::optional<Reduction> reduction;
  std::vector<Origin> origins;  // Sorted.

  StageKind kind() const;
  // The reduction, of a stage that has one.
  const Reduction& sum() const;
  // The stage's extents, then the reduction's.
  Shape all_extents() const;
  // The value, then the reduction's factors and target.
  std::vector<Scalar> roots() const;
  std::vector<Scalar> loads() const;
  // In order of first use.
  std::vector<BufferId> buffers_read() const;
};

// Passes each of the roots through `transform`.
Stage transform_scalars(Stage stage, const std::function<Scalar(ScalarNode)>& change);
// Passes every Dim through `change`, extents too.
Stage transform_dims(Stage stage, const std::function<Dim(const Dim&)>& change);

// `outer`, and what is known wherever the stage stores anything.
Facts facts_inside(const Stage& stage, const Facts& outer);
// Simplifies the stage's Dims by those facts.
Stage simplify(const Stage& stage, const Facts& outer);

// Complete, and the same for equal stages. Buffers appear by number, and origins not at all.
std::string to_string(const Stage& stage);

}  // namespace fluorite
