#include "compiler/tune/samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/error.h"

namespace fluorite::tune {
namespace {

std::map<std::string, Dim> symbols_by_name(const Program& program) {
  std::map<std::string, Dim> symbols;
  for (const Port& input : program.inputs) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (!input.shape[axis].constant())
        symbols.emplace(fmt::format("{}.{}", input.name, axis), input.shape[axis]);
    }
  }
  for (const Binding& binding : program.bindings) {
    if (!program.is_late(binding.symbol))
      symbols.emplace(binding.symbol.atom()->name, binding.symbol);
  }
  return symbols;
}

}  // namespace

Sizes make_sample(const std::map<std::string, int64_t>& named, const Program& program) {
  constexpr int64_t kBatch = 1, kExtent = 64;
  Sizes sample;
  for (const Binding& binding : program.bindings) {
    const bool is_batch = binding.source == Binding::Source::kExtent && binding.position == 0;
    sample.push_back(binding.typical.value_or(is_batch ? kBatch : kExtent));
  }

  const std::map<std::string, Dim> symbols = symbols_by_name(program);
  std::set<int> pinned;
  for (const auto& [name, value] : named) {
    if (!symbols.contains(name)) {
      throw Error(fmt::format("--sample {}", name),
                  {.cause = "the model has no such free dimension",
                   .remedy = fmt::format("use one of {}", std::views::keys(symbols))});
    }
    // Guards may have tied it to another symbol, which the kernels then use in its place.
    for (const Dim& symbol : {symbols.at(name), program.facts.simplify(symbols.at(name))}) {
      const Atom* atom = symbol.atom();
      if (atom && atom->kind == Atom::Kind::kSymbol) sample[*pinned.insert(atom->id).first] = value;
    }
  }
  if (std::optional<Sizes> passing = sizes_passing_guards(program, sample, pinned)) return *passing;
  throw Error(fmt::format("the sample {}", named),
              {.cause = "the model's guards refuse those extents",
               .remedy = "give others with --sample; 'fluorite explain' lists the guards"});
}

std::optional<Sizes> scaled(const Sizes& sample, double factor, const Program& program) {
  Sizes result = sample;
  for (int64_t& value : result) {
    if (value > 1) value = std::llround(static_cast<double>(value) * factor);
  }
  const std::optional<Sizes> passing = sizes_passing_guards(program, result);
  return passing == sample ? std::nullopt : passing;
}

}  // namespace fluorite::tune
