#include "ir/strided.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "ir/number.h"

namespace fluorite {
namespace {

using Point = std::vector<int64_t>;

struct Address {
  int64_t first = 0;
  Point strides;

  int64_t at(const Point& point) const {
    return std::inner_product(point.begin(), point.end(), strides.begin(), first);
  }
};

std::optional<Address> as_address(Dim address, size_t rank) {
  Point strides;
  for (size_t axis = 0; axis < rank; ++axis) {
    const std::optional<Dim> stride = stride_along(address, axis);
    if (!stride || !stride->constant()) return std::nullopt;
    strides.push_back(*stride->constant());
    address = address - *stride * Dim::axis(axis);
  }
  if (!address.constant()) return std::nullopt;
  return Address{*address.constant(), std::move(strides)};
}

// One scalar node, whose operands are earlier steps.
struct Step {
  const ScalarNode* node = nullptr;
  std::vector<size_t> operands;
  Address address;  // Of a load.
};

// Empty if the value has anything but constants, arithmetic and strided loads.
std::vector<Step> steps_of(const Stage& stage) {
  std::vector<Step> steps;
  std::unordered_map<const ScalarNode*, size_t> positions;
  for (const Scalar& scalar : nodes_of({stage.value})) {
    positions[&*scalar] = steps.size();
    Step& step = steps.emplace_back(Step{.node = &*scalar});
    for (const Scalar& operand : scalar->operands) step.operands.push_back(positions.at(&*operand));
    if (scalar->op == Op::kLoad) {
      const auto address = as_address(scalar->loaded().address(), stage.extents.size());
      if (!address || scalar->dim != 1 || !step.operands.empty()) return {};
      step.address = *address;
    } else if (scalar->op != Op::kConstant && (step.operands.empty() || scalar->op > Op::kSelect)) {
      return {};
    }
  }
  return steps;
}

// Of any step but a load.
Number compute_step(const Step& step, const std::vector<Number>& values) {
  const ScalarNode& node = *step.node;
  const auto operand = [&](size_t k) { return values[step.operands[k]]; };
  switch (node.op) {
    case Op::kConstant:
      return node.number;
    case Op::kSelect:
      return operand(std::get<int64_t>(operand(0)) != 0 ? 1 : 2);
    default:
      return compute(node, std::array{operand(0), values[step.operands.back()]});
  }
}

// False once the point has been everywhere.
bool advance(Point& point, const Point& extents) {
  for (size_t axis = point.size(); axis-- > 0; point[axis] = 0) {
    if (++point[axis] < extents[axis]) return true;
  }
  return false;
}

}  // namespace

bool run_strided(const Stage& stage, std::vector<Element>& result, const ElementSource& source) {
  if (stage.kind() != StageKind::kGather || stage.when != 1 || stage.active != 1) return false;
  Point extents;
  for (const Dim& extent : stage.extents) extents.push_back(extent.constant().value_or(-1));
  if (std::ranges::count(extents, 0) > 0) return true;
  const std::optional<Address> store = as_address(stage.store.address(), extents.size());
  const std::vector<Step> steps = steps_of(stage);
  if (!store || steps.empty() || std::ranges::count(extents, -1) > 0) return false;

  std::vector<Number> values(steps.size());
  Point point(extents.size());
  do {
    for (size_t k = 0; k < steps.size(); ++k) {
      const Step& step = steps[k];
      if (step.node->op != Op::kLoad) {
        values[k] = compute_step(step, values);
        continue;
      }
      const std::optional<Element> loaded =
          source(step.node->loaded().buffer, step.address.at(point));
      if (!loaded || !std::holds_alternative<Number>(*loaded)) return false;
      values[k] = std::get<Number>(*loaded);
    }
    result.at(store->at(point)) = values.back();
  } while (advance(point, extents));
  return true;
}

}  // namespace fluorite
