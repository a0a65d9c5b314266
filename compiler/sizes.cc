#include "compiler/sizes.h"

#include <algorithm>
#include <ranges>

#include "schedules/schedule.h"

namespace fluorite {
namespace {

// How far one symbol may move to mend one condition.
constexpr int64_t kReach = 2048;

void append_conjuncts(const Dim& condition, std::vector<Dim>& list) {
  const Atom* atom = condition.atom();
  if (!atom || atom->kind != Atom::Kind::kMin) return list.push_back(condition);
  for (const Dim& part : atom->args) append_conjuncts(part, list);
}

// Mends the first condition that fails by the least change to one symbol, until none does.
class Search {
 public:
  Search(const Program& program, const std::set<int>& pinned) : pinned_(pinned) {
    for (const Binding& binding : program.bindings) {
      const bool is_pinned = pinned.contains(binding.symbol.atom()->id);
      formulas_.push_back(is_pinned ? binding.symbol : program.facts.simplify(binding.symbol));
      ranges_.push_back(is_pinned ? Interval() : program.facts.range(binding.symbol));
    }
    for (const Guard& guard : program.guards) append_conjuncts(guard.condition, conditions_);
  }

  std::optional<Sizes> from(Sizes start) const {
    std::optional<Sizes> sizes = settled(std::move(start));
    while (sizes && passed(*sizes) < conditions_.size()) sizes = improved(*sizes);
    return sizes;
  }

 private:
  // Within their ranges, and with each symbol that the guards tie to others following them.
  Sizes settled(Sizes sizes) const {
    for (size_t id = 0; id < sizes.size(); ++id) {
      sizes[id] = std::min(std::max(sizes[id], ranges_[id].least), ranges_[id].most);
    }
    Sizes tied;
    for (const Dim& formula : formulas_) tied.push_back(value_at(formula, sizes));
    return tied;
  }

  size_t passed(const Sizes& sizes) const {
    const auto fails = [&](const Dim& condition) { return value_at(condition, sizes) == 0; };
    return std::ranges::find_if(conditions_, fails) - conditions_.begin();
  }

  std::set<int> symbols_behind(const Dim& condition) const {
    std::set<int> ids;
    for (const AtomPtr& symbol : atoms_of(condition)) {
      if (symbol->kind != Atom::Kind::kSymbol) continue;
      for (const AtomPtr& atom : atoms_of(formulas_[symbol->id])) {
        if (atom->kind == Atom::Kind::kSymbol && !pinned_.contains(atom->id)) ids.insert(atom->id);
      }
    }
    return ids;
  }

  std::optional<Sizes> improved(const Sizes& sizes) const {
    const size_t before = passed(sizes);
    const std::set<int> movable = symbols_behind(conditions_[before]);
    for (int64_t step = 1; std::abs(step) <= kReach; step = step > 0 ? -step : 1 - step) {
      for (const int id : std::views::reverse(movable)) {
        Sizes moved = sizes;
        moved[id] += step;
        if (moved[id] == 0) continue;  // An empty tensor passes many guards, and shows nothing.
        moved = settled(std::move(moved));
        if (passed(moved) > before) return moved;
      }
    }
    return std::nullopt;
  }

  const std::set<int>& pinned_;
  std::vector<Dim> formulas_;     // By symbol id.
  std::vector<Interval> ranges_;  // By symbol id.
  std::vector<Dim> conditions_;
};

}  // namespace

int64_t value_at(const Dim& dim, const Sizes& sizes) {
  return evaluate(dim, [&](const Atom& atom) -> int64_t {
    return atom.kind == Atom::Kind::kAxis ? 0 : sizes.at(atom.id);
  });
}

std::optional<Sizes> sizes_passing_guards(const Program& program, Sizes wanted,
                                          const std::set<int>& pinned) {
  return Search(program, pinned).from(std::move(wanted));
}

Sizes typical_sizes(const Program& program) {
  Sizes sizes;
  for (const Binding& binding : program.bindings) {
    sizes.push_back(typical_value(binding.symbol, program));
  }
  return sizes;
}

}  // namespace fluorite
