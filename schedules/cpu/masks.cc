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

Dim holds_in_every_lane(const Dim& condition, size_t axis, int lanes) {
  if (lanes == 1 || is_uniform(condition, axis)) return condition;
  const Atom* atom = condition.atom();
  if (atom && atom->kind == Atom::Kind::kMin) {
    Dim all = 1;
    for (const Dim& conjunct : atom->args)
      all = both(all, holds_in_every_lane(conjunct, axis, lanes));
    return all;
  }
  if (!atom || atom->kind != Atom::Kind::kNonNegative) return 0;
  const std::optional<Dim> stride = stride_along(atom->args[0], axis);
  return stride ? at_most(0, atom->args[0] + min(*stride, 0) * (lanes - 1)) : 0;
}

}  // namespace fluorite::cpu
