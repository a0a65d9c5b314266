// RNN, GRU and LSTM. One matrix product takes in every step's input. What is left for the Loop is
// the product with the state and the cell's arithmetic, for both directions at once.

#include <algorithm>
#include <span>
#include <utility>

#include "graph/ops/shape_rules.h"
#include "graph/structure/composer.h"
#include "graph/structure/composite.h"
#include "graph/structure/gate_activation.h"

namespace fluorite {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

using States = std::vector<ValueId>;  // Each is [directions, batch, hidden].

class Recurrence;

// What tells the three operators apart.
struct Cell {
  int64_t gates = 1;
  size_t states = 1;
  std::vector<std::string> activations;  // The default, for one direction.
  States (Recurrence::*step)(ValueId input, const States& before) = nullptr;
};

struct Sizes {
  Dim steps, batch, width, hidden;
  std::vector<bool> is_reversed;  // By direction.
  bool is_batch_first = false;
};

Sizes read_sizes(const OpView& op, const Cell& cell) {
  for (const size_t input : {kX, kR}) {
    op.require(op.input_type(input).rank() == 3,
               {"'{}' has the shape {}", {op.input_name(input), op.input_shape(input)}},
               "give it three axes");
  }
  const Shape x = op.input_shape(kX);
  const std::string direction = op.choice("direction", {"forward", "reverse", "bidirectional"});
  const bool is_batch_first = op.flag("layout");
  Sizes sizes{.steps = x[is_batch_first ? 1 : 0],
              .batch = x[is_batch_first ? 0 : 1],
              .width = x[2],
              .hidden = op.input_shape(kR)[2],
              .is_reversed = {direction == "reverse"},
              .is_batch_first = is_batch_first};
  if (direction == "bidirectional") sizes.is_reversed.push_back(true);
  if (const auto declared = op.attribute<int64_t>("hidden_size")) sizes.hidden = *declared;

  const Dim directions = std::ssize(sizes.is_reversed), gates = cell.gates * sizes.hidden;
  const Shape state = is_batch_first ? Shape{sizes.batch, directions, sizes.hidden}
                                     : Shape{directions, sizes.batch, sizes.hidden};
  const std::pair<size_t, Shape> expected[] = {{kW, {directions, gates, sizes.width}},
                                               {kR, {directions, gates, sizes.hidden}},
                                               {kBias, {directions, 2 * gates}},
                                               {kLengths, {sizes.batch}},
                                               {kInitialHidden, state},
                                               {kInitialCell, state},
                                               {kPeepholes, {directions, 3 * sizes.hidden}}};
  for (const auto& [input, shape] : expected) {
    if (op.has_input(input)) require_shape(op, input, shape);
  }
  for (Dim* size : {&sizes.steps, &sizes.batch, &sizes.width, &sizes.hidden})
    *size = op.simplify(*size);
  return sizes;
}

// One Loop, for those directions from `first` on that have the same activations.
class Recurrence {
 public:
  Recurrence(Composer& c, const OpView& op, const Cell& cell, const Sizes& sizes, int64_t first,
             int64_t count, std::span<const GateActivation> activations)
      : c_(c),
        op_(op),
        cell_(cell),
        sizes_(sizes),
        first_(first),
        count_(count),
        activations_(activations),
        recurrent_(c.transpose(operand(kR), {0, 2, 1})) {
    if (op.has_input(kBias)) {
      const Dim gates = cell.gates * sizes.hidden;
      const ValueId both = as_row(operand(kBias));
      input_bias_ = c.slice(both, 2, 0, gates);
      state_bias_ = c.slice(both, 2, gates, 2 * gates);
      if (!op.flag("linear_before_reset")) {
        input_bias_ = c("Add", {*input_bias_, *std::exchange(state_bias_, std::nullopt)});
      }
    }
    if (op.has_input(kPeepholes)) peepholes_ = as_row(operand(kPeepholes));
    if (cell.step == &Recurrence::gru_step && !op.flag("linear_before_reset")) {
      recurrent_last_ = gate(recurrent_, 2);
      recurrent_ = c.slice(recurrent_, 2, 0, 2 * sizes.hidden);
    }
  }

  // The last states, and then the hidden state of every step: [steps, directions, batch, hidden].
  std::vector<ValueId> run() {
    const ValueId inputs = project_inputs();
    const std::optional<ValueId> is_live = live_steps();
    const std::optional<ValueId> is_due =
        is_live ? std::optional(in_order_of_work(*is_live)) : is_live;
    std::vector<ValueId> results =
        c_.repeat(sizes_.steps, initial_states(), [&](ValueId number, const States& before) {
          States after = (this->*cell_.step)(c_.at(inputs, 1, number), before);
          for (size_t k = 0; is_due && k < after.size(); ++k) {
            after[k] = c_("Where", {c_.at(*is_due, 1, number), after[k], before[k]});
          }
          if (op_.has_output(0)) after.push_back(after.front());
          return after;
        });
    if (!op_.has_output(0)) return results;

    ValueId& all = results.back();
    all = for_each_direction(1, 0, [&](int64_t k) { return c_.slice(all, 1, k, k + 1); });
    if (is_live) all = c_("Where", {c_.transpose(*is_live, {1, 0, 2, 3}), all, c_.like(all, 0)});
    return results;
  }

  States rnn_step(ValueId input, const States& before) {
    return {activate(0, c_("Add", {c_("MatMul", {before[0], recurrent_}), input}))};
  }

  States gru_step(ValueId input, const States& before) {
    enum : uint8_t { kUpdate, kReset, kCandidate };
    const ValueId hidden = before[0];
    ValueId recalled = c_("MatMul", {hidden, recurrent_});
    if (state_bias_) recalled = c_("Add", {recalled, *state_bias_});
    const auto open = [&](int64_t k) {
      return activate(0, c_("Add", {gate(recalled, k), gate(input, k)}));
    };
    const ValueId update = open(kUpdate), reset = open(kReset);
    const ValueId kept = recurrent_last_
                             ? c_("MatMul", {c_("Mul", {reset, hidden}), *recurrent_last_})
                             : c_("Mul", {reset, gate(recalled, kCandidate)});
    const ValueId candidate = activate(1, c_("Add", {kept, gate(input, kCandidate)}));
    return {blend(complement(update), candidate, update, hidden)};
  }

  States lstm_step(ValueId input, const States& before) {
    enum : uint8_t { kInput, kOutput, kForget, kCandidate };
    const ValueId sums = c_("Add", {c_("MatMul", {before[0], recurrent_}), input});
    const auto open = [&](int64_t k, ValueId memory) {
      if (!peepholes_) return activate(0, gate(sums, k));
      return activate(0, c_("Add", {gate(sums, k), c_("Mul", {gate(*peepholes_, k), memory})}));
    };
    const ValueId admit = open(kInput, before[1]);
    const ValueId keep = op_.flag("input_forget") ? complement(admit) : open(kForget, before[1]);
    const ValueId memory = blend(keep, before[1], admit, activate(1, gate(sums, kCandidate)));
    return {c_("Mul", {open(kOutput, memory), activations_[2].apply(c_, memory)}), memory};
  }

 private:
  ValueId own_directions(ValueId x) {
    return c_.shape(x).front() == count_ ? x : c_.slice(x, 0, first_, first_ + count_);
  }
  ValueId operand(size_t input) { return own_directions(c_.widen(op_.node().input(input))); }
  ValueId as_row(ValueId x) { return c_.reshape(x, {count_, 1, c_.shape(x).back()}); }
  ValueId batch_second(size_t input) {
    const ValueId x = c_.widen(op_.node().input(input));
    return sizes_.is_batch_first ? c_.transpose(x, {1, 0, 2}) : x;
  }

  // Joins each direction's `piece` along an axis, having turned the reversed ones round in time.
  template <typename Piece>
  ValueId for_each_direction(int64_t axis, int64_t time_axis, const Piece& piece) {
    std::vector<ValueId> pieces;
    for (int64_t k = 0; k < count_; ++k) {
      pieces.push_back(sizes_.is_reversed[first_ + k] ? c_.reverse(piece(k), time_axis) : piece(k));
    }
    return c_.concat(pieces, axis);
  }

  // From [1, steps, ...] to [directions, steps, ...].
  ValueId in_order_of_work(ValueId x) {
    return for_each_direction(0, 1, [&](int64_t /*direction*/) { return x; });
  }

  // [directions, steps, batch, gates * hidden].
  ValueId project_inputs() {
    const ValueId x = c_.reshape(batch_second(kX), {1, sizes_.steps, sizes_.batch, sizes_.width});
    const ValueId rows =
        c_.reshape(in_order_of_work(x), {count_, sizes_.steps * sizes_.batch, sizes_.width});
    ValueId sums = c_("MatMul", {rows, c_.transpose(operand(kW), {0, 2, 1})});
    if (input_bias_) sums = c_("Add", {sums, *input_bias_});
    return c_.reshape(sums, {count_, sizes_.steps, sizes_.batch, cell_.gates * sizes_.hidden});
  }

  // [1, steps, batch, 1]. A state stands still at the other steps, so a reversed direction starts
  // at the end of its own sequence.
  std::optional<ValueId> live_steps() {
    if (!op_.has_input(kLengths)) return std::nullopt;
    // A lookup checks their range. A negative one must not count from the end.
    const ValueId given = c_.cast(op_.node().input(kLengths), kInt64);
    const ValueId below = c_("Sub", {given, c_.integer(sizes_.steps + 1)});
    const ValueId lengths =
        c_("Gather", {c_.positions(sizes_.steps + 1),
                      c_("Where", {c_("Less", {given, c_.integer(0)}), below, given})});
    return c_("Less", {c_.reshape(c_.positions(sizes_.steps), {1, sizes_.steps, 1, 1}),
                       c_.reshape(lengths, {sizes_.batch, 1})});
  }

  States initial_states() {
    States states;
    for (size_t input = kInitialHidden; states.size() < cell_.states; ++input) {
      const Shape shape = {count_, sizes_.batch, sizes_.hidden};
      states.push_back(op_.has_input(input)
                           ? own_directions(batch_second(input))
                           : c_("Expand", {c_.like(recurrent_, 0), c_.integers(shape)}));
    }
    return states;
  }

  ValueId gate(ValueId all, int64_t k) {
    return c_.slice(all, 2, k * sizes_.hidden, (k + 1) * sizes_.hidden);
  }

  ValueId activate(size_t which, ValueId x) {
    if (const auto limit = op_.attribute<double>("clip")) {
      x = c_("Clip", {x, c_.like(x, -*limit), c_.like(x, *limit)});
    }
    return activations_[which].apply(c_, x);
  }

  ValueId complement(ValueId share) { return c_("Sub", {c_.like(share, 1), share}); }

  ValueId blend(ValueId share_of_a, ValueId a, ValueId share_of_b, ValueId b) {
    return c_("Add", {c_("Mul", {share_of_a, a}), c_("Mul", {share_of_b, b})});
  }

  Composer& c_;
  const OpView& op_;
  const Cell& cell_;
  const Sizes& sizes_;
  int64_t first_, count_;
  std::span<const GateActivation> activations_;
  ValueId recurrent_;                      // [directions, hidden, gates * hidden].
  std::optional<ValueId> recurrent_last_;  // Split off it, where a GRU resets before multiplying.
  std::optional<ValueId> input_bias_, state_bias_, peepholes_;
};

Results expand(Tracer& tracer, const OpView& op, const Cell& cell) {
  const Sizes sizes = read_sizes(op, cell);
  const int64_t directions = std::ssize(sizes.is_reversed);
  const size_t each = cell.activations.size();
  const std::vector<GateActivation> listed = read_activations(op, cell.activations, directions);
  const std::span<const GateActivation> all = listed;
  const int64_t together = std::ranges::equal(all.first(each), all.last(each)) ? directions : 1;

  Composer c(tracer, op.node());
  std::vector<std::vector<ValueId>> pieces(cell.states + 1);
  for (int64_t first = 0; first < directions; first += together) {
    const std::vector<ValueId> results =
        Recurrence(c, op, cell, sizes, first, together, all.subspan(first * each, each)).run();
    for (size_t k = 0; k < results.size(); ++k) pieces[k].push_back(results[k]);
  }

  Results results(cell.states + 1);
  for (size_t output = 0; output < results.size(); ++output) {
    if (!op.has_output(output)) continue;
    ValueId joined = output == 0 ? c.concat(pieces.back(), 1) : c.concat(pieces[output - 1], 0);
    if (sizes.is_batch_first) {
      joined = c.transpose(joined, output == 0 ? Integers{2, 0, 1, 3} : Integers{1, 0, 2});
    }
    results[output] = c.cast(joined, op.input_type(kX).element);
  }
  return results;
}

}  // namespace

Results expand_rnn(Tracer& tracer, const OpView& op) {
  return expand(tracer, op, {.activations = {"Tanh"}, .step = &Recurrence::rnn_step});
}

Results expand_gru(Tracer& tracer, const OpView& op) {
  return expand(tracer, op,
                {.gates = 3, .activations = {"Sigmoid", "Tanh"}, .step = &Recurrence::gru_step});
}

Results expand_lstm(Tracer& tracer, const OpView& op) {
  return expand(tracer, op,
                {.gates = 4,
                 .states = 2,
                 .activations = {"Sigmoid", "Tanh", "Tanh"},
                 .step = &Recurrence::lstm_step});
}

}  // namespace fluorite
