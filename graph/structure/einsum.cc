// Einsum, as a matrix product for each operand after the first.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <span>

#include "graph/ops/shape_rules.h"
#include "graph/structure/composer.h"
#include "graph/structure/composite.h"

namespace fluorite {
namespace {

// A letter. The axes that an ellipsis stands for are -1 for the last, -2, and so on.
using Label = int;
using Labels = std::vector<Label>;

constexpr std::string_view kEllipsis = "...", kArrow = "->";

bool has(const Labels& labels, Label label) { return std::ranges::count(labels, label) > 0; }

template <typename Predicate>
Labels those(Labels labels, const Predicate& holds) {
  std::erase_if(labels, std::not_fn(holds));
  return labels;
}

Labels joined(std::initializer_list<Labels> pieces) {
  const auto all = pieces | std::views::join;
  return {all.begin(), all.end()};
}

// The labels of each input's axes, and of the output's.
class Equation {
 public:
  explicit Equation(const OpView& op)
      : op_(op), text_(op.attribute<std::string>("equation").value_or("")) {
    std::erase(text_, ' ');
    const size_t arrow = text_.find(kArrow);
    read_inputs(text_.substr(0, arrow));
    const Labels all = labels_from(0);
    if (arrow == std::string::npos) {
      output_ = those(all, [&](Label x) { return x < 0 || std::ranges::count(all, x) == 1; });
      std::ranges::sort(output_);
      output_.erase(std::ranges::unique(output_).begin(), output_.end());
    } else {
      output_ = read_term(text_.substr(arrow + kArrow.size()), broadcast_rank_);
    }
    for (const Label label : output_) {
      check(has(all, label) && std::ranges::count(output_, label) == 1,
            "give the output only letters of the inputs, each once");
    }
  }

  const Labels& input(size_t k) const { return inputs_[k]; }
  const Labels& output() const { return output_; }

  // Those of the inputs from `first` on.
  Labels labels_from(size_t first) const {
    const auto all = std::span(inputs_).subspan(first) | std::views::join;
    return {all.begin(), all.end()};
  }

 private:
  void check(bool holds, std::string remedy) const {
    if (!holds) op_.reject({fmt::format("its equation is '{}'", text_), std::move(remedy)});
  }

  void read_inputs(const std::string& text) {
    check(std::cmp_equal(std::ranges::count(text, ',') + 1, op_.input_count()),
          "give it one term for each input");
    for (size_t k = 0, start = 0; k < op_.input_count(); ++k) {
      const std::string term = text.substr(start, text.find(',', start) - start);
      start += term.size() + 1;
      const size_t rank = op_.input_type(k).rank(), letters = read_term(term, 0).size();
      check(term.size() == letters ? rank == letters : rank >= letters,
            fmt::format("label each of the {} axes of '{}'", rank, op_.input_name(k)));
      inputs_.push_back(read_term(term, rank - letters));
      broadcast_rank_ = std::max(broadcast_rank_, rank - letters);
    }
  }

  Labels read_term(std::string term, size_t broadcast_rank) const {
    const size_t ellipsis = term.find(kEllipsis);
    if (ellipsis != std::string::npos) term.erase(ellipsis, kEllipsis.size());
    check(std::ranges::all_of(term, [](unsigned char x) { return std::isalpha(x) != 0; }),
          "write each term with letters and at most one ellipsis");
    Labels labels(term.begin(), term.end());
    for (size_t k = 1; ellipsis != std::string::npos && k <= broadcast_rank; ++k) {
      labels.insert(labels.begin() + static_cast<ptrdiff_t>(ellipsis), -static_cast<Label>(k));
    }
    return labels;
  }

  const OpView& op_;
  std::string text_;
  std::vector<Labels> inputs_;
  Labels output_;
  size_t broadcast_rank_ = 0;
};

// A tensor with a distinct label for each axis.
struct Factor {
  ValueId value = 0;
  Labels labels;
};

class Contractor {
 public:
  Contractor(Tracer& tracer, const OpView& op) : op_(op), c_(tracer, op.node()), equation_(op) {}

  ValueId run() {
    const auto needed_after = [&](size_t k) {
      return joined({equation_.output(), equation_.labels_from(k + 1)});
    };
    Factor result = sum_to(operand(0), needed_after(0));
    for (size_t k = 1; k < op_.input_count(); ++k) {
      const Factor next = sum_to(operand(k), joined({needed_after(k), result.labels}));
      result = sum_to(multiply(result, next, needed_after(k)), needed_after(k));
    }
    const Labels& output = equation_.output();
    return c_.cast(c_.reshape(arrange(result, output), extents(result, output)),
                   op_.input_type(0).element);
  }

 private:
  // 1 for a label that it lacks.
  Shape extents(const Factor& x, const Labels& labels) const {
    const Shape own = c_.shape(x.value);
    Shape shape;
    for (const Label label : labels) {
      const auto found = std::ranges::find(x.labels, label);
      shape.push_back(found == x.labels.end() ? 1 : own[found - x.labels.begin()]);
    }
    return shape;
  }

  // With its axes in that order, which has all of its labels.
  ValueId arrange(const Factor& x, const Labels& order) {
    Integers axes;
    for (const Label label : order) {
      if (has(x.labels, label))
        axes.push_back(std::ranges::find(x.labels, label) - x.labels.begin());
    }
    return c_.transpose(x.value, axes);
  }

  void require_equal(const Dim& a, const Dim& b) const {
    op_.require(equal(a, b), {"its equation gives one label to the extents {} and {}", {a, b}},
                "make them equal");
  }

  // Leaves out each axis of extent 1, which is all that broadcasting it takes.
  Factor operand(size_t k) {
    ValueId value = op_.node().input(k);
    const TensorType type = op_.input_type(k);
    // MatMul has no narrower integers, and sums wrap alike in any width.
    if (type.element.is_integer() && type.element.bits < kInt32.bits)
      value = c_.cast(value, kInt32);
    Labels labels;
    Shape shape;
    for (size_t axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] == 1) continue;
      labels.push_back(equation_.input(k)[axis]);
      shape.push_back(type.shape[axis]);
    }
    return diagonal(c_.reshape(value, shape), labels);
  }

  // Two axes of one label are joined, and then every (n + 1)th element is taken.
  Factor diagonal(ValueId value, const Labels& labels) {
    const auto is_repeated = [&](Label label) { return std::ranges::count(labels, label) > 1; };
    const auto first = std::ranges::find_if(labels, is_repeated);
    if (first == labels.end()) return {value, labels};
    const Integers pair = {first - labels.begin(),
                           std::find(first + 1, labels.end(), *first) - labels.begin()};
    require_equal(c_.shape(value)[pair[0]], c_.shape(value)[pair[1]]);

    const Shape shape = c_.shape(value);
    const Dim& n = shape[pair[0]];
    Integers order = pair;
    Shape flat = {n * n};
    Labels rest = {*first};
    for (const int64_t axis : first_axes(labels.size())) {
      if (axis == pair[0] || axis == pair[1]) continue;
      order.push_back(axis);
      flat.push_back(shape[axis]);
      rest.push_back(labels[axis]);
    }
    const ValueId squares = c_.reshape(c_.transpose(value, order), flat);
    flat.front() = n;
    return diagonal(c_.reshape(c_.slice(squares, 0, 0, n * n, n + 1), flat), rest);
  }

  Factor sum_to(const Factor& x, const Labels& needed) {
    Shape axes;
    for (const int64_t axis : first_axes(x.labels.size())) {
      if (!has(needed, x.labels[axis])) axes.emplace_back(axis);
    }
    if (axes.empty()) return x;
    return {c_("ReduceSum", {x.value, c_.integers(axes)}, {{"keepdims", int64_t{0}}}),
            those(x.labels, [&](Label label) { return has(needed, label); })};
  }

  Factor multiply(Factor a, Factor b, const Labels& needed) {
    // The one with the output's last axis gives the columns, which may save transposing the result.
    const Labels& output = equation_.output();
    if (!output.empty() && has(a.labels, output.back()) && !has(b.labels, output.back()))
      std::swap(a, b);
    const Labels shared = those(a.labels, [&](Label x) { return has(b.labels, x); });
    const Labels stack = those(shared, [&](Label x) { return has(needed, x); });
    const Labels depth = those(shared, [&](Label x) { return !has(needed, x); });
    const Labels rows = those(a.labels, [&](Label x) { return !has(shared, x); });
    const Labels columns = those(b.labels, [&](Label x) { return !has(shared, x); });
    for (const Label label : shared) {
      const bool may_broadcast = label < 0 && has(stack, label);
      if (!may_broadcast) require_equal(extents(a, {label})[0], extents(b, {label})[0]);
    }

    const auto matrices = [&](const Factor& x, const Labels& down, const Labels& across) {
      return c_.reshape(
          arrange(x, joined({stack, down, across})),
          join({extents(x, stack), {product(extents(x, down)), product(extents(x, across))}}));
    };
    const ValueId products = c_(depth.empty() ? "Mul" : "MatMul",
                                {matrices(a, rows, depth), matrices(b, depth, columns)});
    const Shape shape =
        join({slice(c_.shape(products), 0, stack.size()), extents(a, rows), extents(b, columns)});
    return {c_.reshape(products, shape), joined({stack, rows, columns})};
  }

  const OpView& op_;
  Composer c_;
  Equation equation_;
};

}  // namespace

Results expand_einsum(Tracer& tracer, const OpView& op) { return {Contractor(tracer, op).run()}; }

}  // namespace fluorite
