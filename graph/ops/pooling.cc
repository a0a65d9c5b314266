#include <algorithm>
#include <ranges>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// A window of more taps is pooled an axis at a time, which adds their numbers up instead of
// multiplying them.
constexpr int64_t kMaxTapsAtOnce = 9;

// Along one axis. An axis that is not pooled has one tap.
struct Sliding {
  Window window;
  Dim input, output;
  Dim taps = 1;
  Dim trailing_pad;

  static Sliding none(const Dim& extent) { return {.input = extent, .output = extent}; }

  Dim position(const Dim& at, const Dim& tap) const {
    return at * window.stride + tap * window.dilation - window.pad;
  }
  // Of the input with just the padding that some tap reads.
  Dim padded_extent() const { return position(output - 1, taps - 1) + window.pad + 1; }
};

using Pool = std::vector<Sliding>;

Pool read_pool(const OpView& op) {
  const Shape spatial = occupied_spatial_axes(op);
  const WindowAttributes attributes(op, spatial.size());
  const Integers kernel = list_attribute(op, "kernel_shape", spatial.size(), 1);
  Pool pool = {Sliding::none(op.input_shape(0)[0]), Sliding::none(op.input_shape(0)[1])};
  for (size_t axis = 0; axis < spatial.size(); ++axis) {
    const Dim& input = spatial[axis];
    auto [window, output] = attributes.slide(axis, input, kernel[axis]);
    const Dim trailing_pad = attributes.padding(axis, input, kernel[axis]) - window.pad;
    if (op.flag("ceil_mode") && !attributes.is_same()) {
      // The last window may pass the end, but may not start in the trailing padding.
      const Dim slack = trailing_pad + window.stride - reach_of(kernel[axis], window.dilation);
      output = ceil_div(window.pad + input + min(slack, 0), window.stride);
    }
    op.require(less(0, output),
               {"an input extent of {} gives an output extent of {}", {input, output}},
               "use a larger input, or pad it more");
    window.pad = op.simplify(window.pad);
    pool.push_back({window, input, op.simplify(output), kernel[axis], op.simplify(trailing_pad)});
  }
  return pool;
}

Shape each(const Pool& pool, Dim Sliding::* member) {
  Shape entries;
  for (const Sliding& axis : pool) entries.push_back(axis.*member);
  return entries;
}

// Whether a tap falls on the input. Tests that no window could fail are left out.
Dim is_inside(const OpView& op, const Sliding& axis, const Dim& at, const Dim& tap) {
  const Dim earliest = axis.position(0, tap.has_axes() ? 0 : tap);
  const Dim latest = axis.position(axis.output - 1, tap.has_axes() ? axis.taps - 1 : tap);
  const Dim position = axis.position(at, tap);
  return both(op.proves(at_most(0, earliest)) ? 1 : at_most(0, position),
              op.proves(less(latest, axis.input)) ? 1 : less(position, axis.input));
}

bool meets_padding(const OpView& op, const Sliding& axis) {
  return is_inside(op, axis, Dim::axis(0), Dim::axis(1)) != 1;
}

// Combines `term`, a function of the input's position, over each window in one pass.
Scalar over_windows(const OpView& op, const Pool& pool, Op combine,
                    const std::function<Scalar(const Index&)>& term) {
  const auto at_tap = [&](const Index& tap) {
    Index from;
    Dim inside = 1;
    for (size_t k = 0; k < pool.size(); ++k) {
      from.push_back(pool[k].position(Dim::axis(k), pool[k].taps == 1 ? 0 : tap[k]));
      inside = both(inside, is_inside(op, pool[k], Dim::axis(k), pool[k].taps == 1 ? 0 : tap[k]));
    }
    const Scalar value = term(from);
    return select(inside, only_when(value, inside), identity_of(combine, value.type()));
  };
  return combine_taps(op, each(pool, &Sliding::output), each(pool, &Sliding::taps), combine,
                      at_tap);
}

// Pools that do the same one after another.
std::vector<Pool> passes_of(const OpView& op, Pool pool) {
  // Vectors cannot be both strided and masked, so an earlier pass writes such padding out.
  Sliding& last = pool.back();
  const bool pads_early = last.window.stride > 1 && meets_padding(op, last);
  const bool is_small = product(each(pool, &Sliding::taps)).constant() <= kMaxTapsAtOnce;
  if (is_small && !pads_early) return {pool};

  std::vector<Pool> passes;
  for (size_t axis = 0; axis + 1 < pool.size(); ++axis) {
    if (pool[axis].taps == 1) continue;
    Pool& pass = passes.emplace_back();
    for (const Sliding& other : pool) pass.push_back(Sliding::none(other.input));
    pass[axis] = std::exchange(pool[axis], Sliding::none(pool[axis].output));
  }
  if (pads_early && !passes.empty()) {
    Sliding& padding = passes.back().back();
    padding.output = last.input = op.simplify(last.padded_extent());
    padding.window.pad = std::exchange(last.window.pad, 0);
  }
  passes.push_back(std::move(pool));
  return passes;
}

Scalar pooled(const OpView& op, const Pool& pool, Op combine, Scalar tensor) {
  const std::vector<Pool> passes = passes_of(op, pool);
  for (const Pool& pass : passes) {
    tensor =
        over_windows(op, pass, combine, [&](const Index& at) { return element_at(tensor, at); });
    if (&pass == &passes.back()) break;
    tensor = op.tabulate(each(pass, &Sliding::output), tensor)(axes(pass.size()));
  }
  return tensor;
}

Scalar input_tensor(const OpView& op) { return widen(op.load(0, axes(op.input_type(0).rank()))); }

TensorType pool_type(const OpView& op) {
  return {op.input_type(0).element, each(read_pool(op), &Sliding::output)};
}

std::vector<TensorType> max_pool_types(const OpView& op) {
  const TensorType type = pool_type(op);
  return {type, {kInt64, type.shape}};
}

// A spatial position counted with the last axis fastest, counted with the first fastest.
Scalar column_major(const Shape& spatial, Scalar position) {
  Scalar result = like(position, 0);
  for (const Dim& length : std::views::reverse(spatial)) {
    const Scalar extent = int32(length);
    result = result * extent + apply(Op::kRem, position, extent);
    position = position / extent;
  }
  return result;
}

// The first element of each window that is its maximum, as a position in the whole input.
Scalar position_of_maximum(const OpView& op, const Pool& pool, const Scalar& maximum) {
  const Shape spatial = occupied_spatial_axes(op);
  const Scalar none = identity_of(Op::kMin, kInt32);
  const Scalar first = over_windows(op, pool, Op::kMin, [&](const Index& at) {
    const Scalar x = element_at(input_tensor(op), at);
    const Scalar holds = apply(Op::kEqual, x, maximum) || !apply(Op::kEqual, x, x);
    const Dim position = Access{.shape = spatial, .index = slice(at, kFirstSpatial)}.address();
    return select(holds, int32(position), none);
  });
  const Dim plane = (Dim::axis(0) * pool[1].input + Dim::axis(1)) * product(spatial);
  const Scalar within = op.flag("storage_order") ? column_major(spatial, first) : first;
  return select(first < none, Scalar::of(plane) + cast(kInt64, within), Scalar::of(-1));
}

std::vector<Stage> max_pool_stages(const OpView& op, size_t output) {
  const Pool pool = read_pool(op);
  const TensorType type = op.output_type(output);
  Scalar value = pooled(op, pool, Op::kMax, input_tensor(op));
  if (output == 1)
    value = position_of_maximum(op, pool, op.tabulate(type.shape, value)(axes(type.rank())));
  return {op.fill(output, type.shape, cast(type.element, value))};
}

// How many taps of a window an average divides by.
Dim counted_taps(const OpView& op, Sliding axis, const Dim& at) {
  if (op.flag("count_include_pad")) {
    axis.input += std::exchange(axis.window.pad, 0) + axis.trailing_pad;
  }
  if (!meets_padding(op, axis)) return axis.taps;
  const auto taps_before = [&](const Dim& position) {
    return clamp(ceil_div(position - axis.position(at, 0), axis.window.dilation), 0, axis.taps);
  };
  return taps_before(axis.input) - taps_before(0);
}

Scalar average_pool_element(const OpView& op, const Index& at) {
  const Pool pool = read_pool(op);
  const Scalar sum = pooled(op, pool, Op::kAdd, input_tensor(op));
  Dim count = 1;
  for (size_t k = 0; k < pool.size(); ++k) count *= counted_taps(op, pool[k], at[k]);
  return cast(op.output_type().element, sum / number_of(sum.type(), max(count, 1)));
}

// The Lp norm is a sum between these two.
int64_t norm_order(const OpView& op) {
  const int64_t order = op.integer("p", 2);
  op.require(order > 0, {"'p' is {}", {order}}, "make it at least 1");
  return order;
}

Scalar norm_term(const OpView& op, const Scalar& x) {
  const int64_t order = norm_order(op);
  if (order == 2) return x * x;
  const Scalar magnitude = apply(Op::kAbs, x);
  return order == 1 ? magnitude : apply(Op::kPow, magnitude, number_of(x.type(), order));
}

Scalar norm_root(const OpView& op, const Scalar& sum) {
  const int64_t order = norm_order(op);
  if (order == 2) return apply(Op::kSqrt, sum);
  return order == 1 ? sum : apply(Op::kPow, sum, like(sum, 1 / static_cast<double>(order)));
}

template <TypeRule type>
TensorType with_norm_order(const OpView& op) {
  norm_order(op);
  return type(op);
}

Scalar lp_pool_element(const OpView& op, const Index& at) {
  const Scalar terms = op.tabulate(op.input_shape(0), norm_term(op, input_tensor(op)))(at);
  return cast(op.output_type().element, norm_root(op, pooled(op, read_pool(op), Op::kAdd, terms)));
}

TensorType global_pool_type(const OpView& op) {
  const Shape ones(occupied_spatial_axes(op).size(), 1);
  return {op.input_type(0).element, join({slice(op.input_shape(0), 0, kFirstSpatial), ones})};
}

using Map = Scalar (*)(const OpView&, const Scalar&);

Scalar unchanged(const OpView& /*op*/, const Scalar& x) { return x; }

Scalar per_position(const OpView& op, const Scalar& sum) {
  return sum / number_of(sum.type(), product(occupied_spatial_axes(op)));
}

template <Op kCombine, Map before, Map after>
std::vector<Stage> global_pool_stages(const OpView& op, size_t output) {
  const TensorType type = op.output_type();
  const Scalar term = before(op, input_tensor(op));
  Stage stage = op.fill(output, slice(type.shape, 0, kFirstSpatial),
                        cast(type.element, after(op, Scalar::reduced(term.type()))));
  stage.reduction = {.extents = occupied_spatial_axes(op), .factors = {term}, .combine = kCombine};
  return {stage};
}

// A window across the channels.
Pool lrn_pool(const OpView& op) {
  const Shape input = op.input_shape(0);
  const int64_t size = op.integer("size", 0);
  op.require(input.size() >= 2 && 0 < size && size <= kMaxElements,
             {"'size' is {}, and the input has the shape {}", {size, input}},
             "give it a positive size, a batch and channels");
  Pool pool;
  for (const Dim& extent : input) pool.push_back(Sliding::none(extent));
  pool[1].taps = size;
  pool[1].window.pad = (size - 1) / 2;
  return pool;
}

TensorType lrn_type(const OpView& op) {
  return {op.input_type(0).element, each(lrn_pool(op), &Sliding::output)};
}

Scalar lrn_element(const OpView& op, const Index& /*at*/) {
  const Scalar x = input_tensor(op);
  const double gain = op.real("alpha", 1e-4F) / static_cast<double>(op.integer("size", 1));
  const Scalar energy =
      like(x, op.real("bias", 1)) + like(x, gain) * pooled(op, lrn_pool(op), Op::kAdd, x * x);
  return cast(op.output_type().element,
              x * apply(Op::kPow, energy, like(x, -op.real("beta", 0.75F))));
}

constexpr OpDef kOps[] = {
    {.name = "LRN", .type = lrn_type, .lower = lrn_element},
    {.name = "AveragePool", .type = pool_type, .lower = average_pool_element},
    {.name = "LpPool", .type = with_norm_order<pool_type>, .lower = lp_pool_element},
    {.name = "MaxPool", .type = max_pool_types, .lower = max_pool_stages},
    {.name = "GlobalAveragePool",
     .type = global_pool_type,
     .lower = global_pool_stages<Op::kAdd, unchanged, per_position>},
    {.name = "GlobalLpPool",
     .type = with_norm_order<global_pool_type>,
     .lower = global_pool_stages<Op::kAdd, norm_term, norm_root>},
    {.name = "GlobalMaxPool",
     .type = global_pool_type,
     .lower = global_pool_stages<Op::kMax, unchanged, unchanged>},
};

}  // namespace

std::span<const OpDef> pooling_ops() { return kOps; }

}  // namespace fluorite
