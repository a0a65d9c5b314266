#include "schedules/cpu/masks.h"

namespace fluorite::cpu {
namespace {

bool is_uniform(const Dim& dim, size_t axis) { return stride_along(dim, axis) == Dim(0); }

Dim uniform_part(const Dim& condition, size_t axis) {
  if (is_uniform(condition, axis)) return condition;
  const Atom* atom = condition.atom();
  Dim part = 1;
  if (!atom || atom->kind != Atom::Kind::kMin) return part;
  for (const Dim& conjunct : atom->args) part = both(part, uniform_part(conjunct, axis));
  return part;
}

}  // namespace

Scalar with_uniform_loads_unmasked(const Scalar& value, size_t axis) {
  return transform(value, [&](ScalarNode node) {
    if (node.access && node.operands.empty() && is_uniform(node.access->address(), axis)) {
      node.dim = uniform_part(node.dim, axis);
    }
    return Scalar(std::move(node));
  });
}

}  // namespace fluorite::cpu
