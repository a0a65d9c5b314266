// Matrix products and convolutions of bytes that have zero points.
//
// Four terms at a time are packed into words for Op::kDotBytes, so the sum is of the bytes as they
// stand. The zero points come off afterwards, which is exact in wrapping arithmetic:
//
//   sum((x - p) * (w - q)) = sum(x * w) - q * sum(x) - p * (sum(w) - terms * q)

#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/matrix_shapes.h"
#include "graph/ops/narrow.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

constexpr int64_t kBytesInWord = 4;

// Where a node has the tensor, the zero point and the scale of a factor or of its result.
struct Quantized {
  static constexpr size_t kAbsent = SIZE_MAX;
  size_t tensor = kAbsent, zero_point = kAbsent, scale = kAbsent;
};

constexpr Quantized kIntegerFirst{.tensor = 0, .zero_point = 2};
constexpr Quantized kIntegerSecond{.tensor = 1, .zero_point = 3};
constexpr Quantized kLinearFirst{.tensor = 0, .zero_point = 2, .scale = 1};
constexpr Quantized kLinearSecond{.tensor = 3, .zero_point = 5, .scale = 4};
constexpr Quantized kLinearResult{.zero_point = 7, .scale = 6};
constexpr size_t kLinearBias = 8;

// Loads a zero point or a scale for the element at hand.
using Parameter = std::function<Scalar(size_t input)>;

// A factor's bytes, moved into the range of `wanted` along with their zero point.
class Bytes {
 public:
  Bytes(const OpView& op, const Quantized& inputs, DType wanted) : op_(op), inputs_(inputs) {
    if (op.input_type(inputs.tensor).element != wanted) shift_ = wanted == kUInt8 ? 128 : -128;
  }

  Scalar moved(const Scalar& byte) const { return cast(kInt32, byte) + int32(shift_); }
  Scalar zero_point(const Parameter& load) const {
    return op_.has_input(inputs_.zero_point) ? moved(load(inputs_.zero_point)) : int32(shift_);
  }

  bool has_no_zero_point() const {
    if (!op_.has_input(inputs_.zero_point)) return shift_ == 0;
    const Data& data = op_.input_value(inputs_.zero_point).data;
    const auto vanishes = [&](std::byte point) { return point == static_cast<std::byte>(shift_); };
    return data && std::ranges::all_of(*data, vanishes);
  }

 private:
  const OpView& op_;
  Quantized inputs_;
  int64_t shift_ = 0;
};

// Packs axis `axis` of a tensor of int32 that fit in bytes. The last word is filled with zeros.
Array pack_words(const OpView& op, Shape shape, size_t axis, const Scalar& tensor) {
  const Dim terms = std::exchange(shape[axis], ceil_div(shape[axis], kBytesInWord));
  const bool fills_words = op.proves(equal(floor_mod(terms, kBytesInWord), 0));
  Scalar word = Scalar::constant(kUInt32, int64_t{0});
  for (int64_t place = 0; place < kBytesInWord; ++place) {
    Index at = axes(shape.size());
    at[axis] = kBytesInWord * at[axis] + place;
    const Dim exists = fills_words || place == 0 ? 1 : less(at[axis], terms);
    const Scalar byte = cast(kUInt32, cast(kUInt8, only_when(element_at(tensor, at), exists)));
    const Scalar placed = apply(Op::kShiftLeft, byte, Scalar::constant(kUInt32, 8 * place));
    word = apply(Op::kOr, word, select(exists, placed, like(placed, 0)));
  }
  return op.tabulate(shape, cast(kInt32, word));
}

Scalar word_of_ones() { return int32(0x01010101); }

Array sum_products(const OpView& op, const Shape& extents, Reduction terms) {
  terms.multiply = Op::kDotBytes;
  return op.tabulate(extents, Scalar::reduced(kInt32), std::move(terms));
}

void require_integers(const OpView& op, size_t input) {
  if (op.input_type(input).element.is_integer()) return;
  throw Unsupported(describe(op.node()),
                    {.cause = "'" + op.input_name(input) + "' is not of integers",
                     .remedy = "write it as DequantizeLinear, MatMul and QuantizeLinear"});
}

Scalar requantized(const OpView& op, const Scalar& sum, const Parameter& first,
                   const Parameter& second) {
  const auto of_result = [&](size_t input) { return cast(kFloat32, op.load_single(input)); };
  const Scalar gain =
      first(kLinearFirst.scale) * second(kLinearSecond.scale) / op.load_single(kLinearResult.scale);
  return saturate_to(
      op.output_type().element,
      apply(Op::kRound, cast(kFloat32, sum) * widen(gain)) + of_result(kLinearResult.zero_point));
}

DType requantized_type(const OpView& op) {
  require_single_element(op, kLinearResult.scale);
  require_single_element(op, kLinearResult.zero_point);
  require_integers(op, kLinearResult.zero_point);
  return op.input_type(kLinearResult.zero_point).element;
}

// The right matrix is a contraction's data, and so the unsigned factor.
class MatrixProduct {
 public:
  MatrixProduct(const OpView& op, const Quantized& left, const Quantized& right)
      : op_(op),
        left_(left),
        right_(right),
        p_(read_product(op, op.input_shape(left.tensor), op.input_shape(right.tensor))),
        shape_(join({p_.stack, {p_.rows, p_.columns}})),
        at_(axes(shape_.size())) {}

  Shape checked_shape() const {
    for (const size_t input : {left_.tensor, right_.tensor}) require_integers(op_, input);
    for (const size_t input : {left_.zero_point, left_.scale}) check_parameter(input, true);
    for (const size_t input : {right_.zero_point, right_.scale}) check_parameter(input, false);
    return product_shape(p_, op_.input_shape(left_.tensor), op_.input_shape(right_.tensor));
  }

  Parameter by_row() const { return parameter(true); }
  Parameter by_column() const { return parameter(false); }
  std::vector<Stage> stages(Scalar value) const { return {op_.fill(0, shape_, std::move(value))}; }

  Scalar sum() const {
    const Bytes left(op_, left_, kInt8), right(op_, right_, kUInt8);
    const Array rows = words(left, left_, {product(p_.left_stack), p_.rows, p_.depth}, 2);
    const Array columns = words(right, right_, {product(p_.right_stack), p_.depth, p_.columns}, 1);
    const Dim matrix = Dim::axis(0), line = Dim::axis(1), word = Dim::axis(2);
    const Array row_sums =
        sum_products(op_, {rows.shape()[0], p_.rows},
                     {.extents = {rows.shape()[2]}, .factors = {word_of_ones(), rows(axes(3))}});
    const Array column_sums = sum_products(
        op_, {columns.shape()[0], p_.columns},
        {.extents = {rows.shape()[2]}, .factors = {columns({matrix, word, line}), word_of_ones()}});

    const Scalar p = right.zero_point(by_column()), q = left.zero_point(by_row());
    return products(rows, columns).viewed_as(shape_)(at_) -
           q * spread(column_sums, join({p_.right_stack, {1, p_.columns}})) -
           p * (spread(row_sums, join({p_.left_stack, {p_.rows, 1}})) - int32(p_.depth) * q);
  }

 private:
  // A vector of the left factor's parameters runs down its rows.
  Shape parameter_shape(size_t input, bool is_left) const {
    const TensorType type = op_.input_type(input);
    if (type.size() == 1) return {};
    return is_left && type.rank() == 1 ? Shape{type.shape[0], 1} : type.shape;
  }

  void check_parameter(size_t input, bool is_left) const {
    if (!op_.has_input(input)) return;
    const Shape own = parameter_shape(input, is_left);
    const Shape most = join({p_.stack, {is_left ? p_.rows : 1, is_left ? 1 : p_.columns}});
    Dim fits = own.size() <= most.size();
    for (size_t k = 1; k <= std::min(own.size(), most.size()); ++k) {
      const Dim& extent = own[own.size() - k];
      fits = both(fits, either(equal(extent, 1), equal(extent, most[most.size() - k])));
    }
    op_.require(fits, {"'{}' has the shape {}", {op_.input_name(input), op_.input_shape(input)}},
                is_left ? "give it one element, or one for each row"
                        : "give it one element, or one for each column");
  }

  Parameter parameter(bool is_left) const {
    return [this, is_left](size_t input) {
      const Shape own = parameter_shape(input, is_left);
      return op_.load_as(input, own, broadcast_index(op_, own, shape_, at_));
    };
  }

  Scalar spread(const Array& array, const Shape& own) const {
    return array.viewed_as(own)(broadcast_index(op_, own, shape_, at_));
  }

  Array words(const Bytes& bytes, const Quantized& inputs, const Shape& shape, size_t axis) const {
    return pack_words(op_, shape, axis, bytes.moved(op_.load_as(inputs.tensor, shape, axes(3))));
  }

  Array products(const Array& rows, const Array& columns) const {
    const ContractionAxes named{.rank = 1};
    const Dim depth = rows.shape()[2], word = Dim::axis(named.channel());
    const Dim row = Dim::axis(ContractionAxes::kFeature), column = Dim::axis(named.input(0));
    const auto terms = [&](const Scalar& data, const Scalar& weight) {
      return Reduction{
          .extents = {depth, p_.columns, 1}, .factors = {data, weight}, .windows = {Window{}}};
    };
    if (columns.shape()[0] == 1) {
      const Dim all_rows = rows.shape()[0] * p_.rows;
      return sum_products(
          op_, {1, 1, all_rows, p_.columns},
          terms(columns({0, word, column}), rows.viewed_as({all_rows, depth})({row, word})));
    }
    const auto matrix_of = [&](const Shape& stack) {
      const Index at = stack_index(op_, stack, p_.stack, Dim::axis(ContractionAxes::kGroup));
      return Access{.shape = stack, .index = at}.address();
    };
    return sum_products(op_, {1, product(p_.stack), p_.rows, p_.columns},
                        terms(columns({matrix_of(p_.right_stack), word, column}),
                              rows({matrix_of(p_.left_stack), row, word})));
  }

  const OpView& op_;
  Quantized left_, right_;
  Product p_;
  Shape shape_;
  Index at_;
};

TensorType matmul_integer_type(const OpView& op) {
  return {kInt32, MatrixProduct(op, kIntegerFirst, kIntegerSecond).checked_shape()};
}

std::vector<Stage> matmul_integer_stages(const OpView& op, size_t /*output*/) {
  const MatrixProduct product(op, kIntegerFirst, kIntegerSecond);
  return product.stages(product.sum());
}

TensorType qlinear_matmul_type(const OpView& op) {
  return {requantized_type(op), MatrixProduct(op, kLinearFirst, kLinearSecond).checked_shape()};
}

std::vector<Stage> qlinear_matmul_stages(const OpView& op, size_t /*output*/) {
  const MatrixProduct product(op, kLinearFirst, kLinearSecond);
  return product.stages(requantized(op, product.sum(), product.by_row(), product.by_column()));
}

// Its results are at the axes of a contraction.
class Convolution {
 public:
  Convolution(const OpView& op, const Quantized& data, const Quantized& weight)
      : op_(op),
        data_(data),
        weight_(weight),
        geometry_(read_operands(op, {.has_bias = op.has_input(kLinearBias),
                                     .groups = op.integer("group", 1),
                                     .weight = weight.tensor,
                                     .bias = kLinearBias})),
        groups_(geometry_.convention.groups) {
    geometry_.slide_windows(op);
  }

  Shape checked_shape() const {
    for (const size_t input : {data_.zero_point, data_.scale}) {
      if (op_.has_input(input)) require_single_element(op_, input);
    }
    for (const size_t input : {weight_.zero_point, weight_.scale}) {
      if (!op_.has_input(input) || op_.input_type(input).size() == 1) continue;
      require_shape(op_, input, {groups_ * geometry_.features_per_group});
    }
    return convolution_type(op_, geometry_).shape;
  }

  Parameter by_feature() const {
    const Dim feature = Dim::axis(ContractionAxes::kGroup) * geometry_.features_per_group +
                        Dim::axis(ContractionAxes::kFeature);
    return [this, feature](size_t input) {
      return op_.input_type(input).size() == 1 ? op_.load_single(input)
                                               : op_.load(input, {feature});
    };
  }

  std::vector<Stage> stages(Scalar value) const {
    return {op_.fill(0, extents(geometry_.features_per_group), std::move(value))};
  }

  Scalar sum() const {
    const Bytes data(op_, data_, kUInt8), weight(op_, weight_, kInt8);
    const Scalar p = data.zero_point(by_feature()), q = weight.zero_point(by_feature());
    const Array images = padded_words(data, p);
    const Dim features = geometry_.features_per_group;
    const Shape shape = join({{groups_, features, geometry_.channels_per_group}, geometry_.taps});
    const Array filters = pack_words(
        op_, shape, 2, weight.moved(op_.load_as(weight_.tensor, shape, axes(shape.size()))));
    const Array filter_sums =
        sum_products(op_, {groups_, features},
                     {.extents = slice(filters.shape(), 2),
                      .factors = {word_of_ones(), filters(axes(shape.size()))}});

    const ContractionAxes named{.rank = geometry_.rank()};
    Index at = axes(shape.size());
    Index filter_at = {at[ContractionAxes::kGroup], at[ContractionAxes::kFeature],
                       Dim::axis(named.channel())};
    for (size_t k = 0; k < named.rank; ++k) filter_at.push_back(Dim::axis(named.tap(k)));
    const Scalar sum =
        slide(images, features, filters(filter_at))(at) -
        p * (filter_sums(slice(filter_at, 0, 2)) - int32(product(slice(shape, 2))) * q);
    if (weight.has_no_zero_point()) return sum;
    at[ContractionAxes::kFeature] = 0;
    return sum - q * slide(images, 1, word_of_ones())(at);
  }

 private:
  Shape extents(const Dim& features) const {
    return join({{geometry_.batch, groups_, features}, geometry_.outputs});
  }

  // By batch, group, word and position. Padding holds the zero point, which a contraction's own
  // would not.
  Array padded_words(const Bytes& data, const Scalar& zero_point) const {
    Shape shape = {geometry_.batch, groups_, geometry_.channels_per_group};
    Index from = {Dim::axis(0), Dim::axis(1) * geometry_.channels_per_group + Dim::axis(2)};
    Dim inside = 1;
    for (size_t k = 0; k < geometry_.rank(); ++k) {
      const Window& window = geometry_.windows[k];
      const Dim& position = from.emplace_back(Dim::axis(shape.size()) - window.pad);
      shape.push_back((geometry_.outputs[k] - 1) * window.stride +
                      reach_of(geometry_.taps[k], window.dilation));
      inside = both(inside, in_range(position, geometry_.inputs[k]));
    }
    return pack_words(op_, shape, 2,
                      select(inside, data.moved(op_.load(data_.tensor, from, inside)), zero_point));
  }

  Array slide(const Array& images, const Dim& features, const Scalar& weight) const {
    const ContractionAxes named{.rank = geometry_.rank()};
    Index at = {Dim::axis(ContractionAxes::kBatch), Dim::axis(ContractionAxes::kGroup),
                Dim::axis(named.channel())};
    std::vector<Window> windows = geometry_.windows;
    for (size_t k = 0; k < named.rank; ++k) {
      at.push_back(Dim::axis(named.input(k)));
      windows[k].pad = 0;
    }
    return sum_products(op_, extents(features),
                        {.extents = join({slice(images.shape(), 2), geometry_.taps}),
                         .factors = {images(at), weight},
                         .windows = windows});
  }

  const OpView& op_;
  Quantized data_, weight_;
  Geometry geometry_;
  Dim groups_;
};

TensorType conv_integer_type(const OpView& op) {
  return {kInt32, Convolution(op, kIntegerFirst, kIntegerSecond).checked_shape()};
}

std::vector<Stage> conv_integer_stages(const OpView& op, size_t /*output*/) {
  const Convolution convolution(op, kIntegerFirst, kIntegerSecond);
  return convolution.stages(convolution.sum());
}

TensorType qlinear_conv_type(const OpView& op) {
  return {requantized_type(op), Convolution(op, kLinearFirst, kLinearSecond).checked_shape()};
}

std::vector<Stage> qlinear_conv_stages(const OpView& op, size_t /*output*/) {
  const Convolution convolution(op, kLinearFirst, kLinearSecond);
  const Parameter by_feature = convolution.by_feature();
  Scalar sum = convolution.sum();
  if (op.has_input(kLinearBias)) sum = sum + by_feature(kLinearBias);
  return convolution.stages(requantized(op, sum, by_feature, by_feature));
}

constexpr OpDef kOps[] = {
    {.name = "ConvInteger", .type = conv_integer_type, .lower = conv_integer_stages},
    {.name = "MatMulInteger", .type = matmul_integer_type, .lower = matmul_integer_stages},
    {.name = "QLinearConv", .type = qlinear_conv_type, .lower = qlinear_conv_stages},
    {.name = "QLinearMatMul", .type = qlinear_matmul_type, .lower = qlinear_matmul_stages},
};

}  // namespace

std::span<const OpDef> integer_product_ops() { return kOps; }

}  // namespace fluorite
