#include "compiler/verify/trials.h"

#include <algorithm>
#include <map>
#include <random>

#include "compiler/sizes.h"
#include "compiler/verify/elements.h"
#include "loader/random.h"

namespace fluorite {
namespace {

constexpr size_t kTrials = 4, kAttempts = 32;

// The symbols that given inputs and defaults decide, with their values.
std::map<int, int64_t> decided_symbols(const Program& program, const Feeds& given) {
  std::map<int, int64_t> decided;
  for (size_t k = 0; k < given.size(); ++k) {
    const Port& port = program.inputs[k];
    const Data& fallback = program.buffers[port.buffer].data;
    if (!given[k] && !fallback) continue;
    const std::vector<int64_t>& shape = given[k] ? given[k]->shape : port.default_shape;
    for (size_t axis = 0; axis < std::min(shape.size(), port.shape.size()); ++axis) {
      if (const Atom* symbol = port.shape[axis].atom()) decided.emplace(symbol->id, shape[axis]);
    }
    const std::span<const std::byte> data = given[k] ? given[k]->bytes : *fallback;
    const DType type = program.buffers[port.buffer].type;
    for (const Binding& binding : program.bindings) {
      if (binding.source == Binding::Source::kElement && binding.input == k &&
          binding.position < data.size() / type.bytes()) {
        decided.emplace(binding.symbol.atom()->id,
                        std::get<int64_t>(read_number(data, type, binding.position)));
      }
    }
  }
  return decided;
}

// The least sizes, then any that the user calls typical, then a mixture that leaves vectors and
// tiles partly filled.
int64_t wanted_size(const Binding& binding, size_t attempt, std::mt19937& random) {
  if (attempt == 0) return 1;
  if (attempt == 1 && binding.typical) return *binding.typical;
  const bool is_small = binding.source != Binding::Source::kExtent || binding.position == 0;
  return static_cast<int64_t>(2 + random() % (is_small ? 3 : 45));
}

loader::Tensor made_up_input(const Program& program, size_t input, DLDataType type,
                             const Sizes& sizes, std::mt19937& random) {
  std::vector<int64_t> shape;
  for (const Dim& extent : program.inputs[input].shape) shape.push_back(value_at(extent, sizes));
  loader::Tensor tensor = loader::random_tensor(type, shape, random);

  std::vector<std::byte> bound;
  for (const Binding& binding : program.bindings) {
    if (binding.source != Binding::Source::kElement || binding.input != input) continue;
    append_number(bound, dtype_of(type), convert(value_at(binding.symbol, sizes), dtype_of(type)));
  }
  if (!bound.empty()) tensor.bytes = std::move(bound);
  return tensor;
}

std::vector<Sizes> trial_sizes(const Program& program, const Feeds& given, std::mt19937& random) {
  const std::map<int, int64_t> decided = decided_symbols(program, given);
  std::vector<Sizes> found;
  for (size_t attempt = 0; attempt < kAttempts && found.size() < kTrials; ++attempt) {
    Sizes wanted;
    for (const Binding& binding : program.bindings) {
      const bool is_late = binding.source == Binding::Source::kStatement;
      const bool is_flag = binding.source == Binding::Source::kElement &&
                           program.buffers[program.inputs[binding.input].buffer].type.is_bool();
      if (is_late || is_flag) {
        wanted.push_back(is_late ? 1 : static_cast<int64_t>(attempt % 2));
      } else {
        wanted.push_back(wanted_size(binding, attempt, random));
      }
    }
    std::set<int> pinned;
    for (const auto& [id, value] : decided) wanted[*pinned.insert(id).first] = value;
    const std::optional<Sizes> sizes = sizes_passing_guards(program, wanted, pinned);
    if (sizes && std::ranges::count(found, *sizes) == 0) found.push_back(*sizes);
    // If the user's own inputs break a guard, a run will say which.
    if (!sizes && found.empty() && attempt + 1 == kAttempts) found.push_back(wanted);
  }
  return found;
}

}  // namespace

std::vector<Feeds> make_trials(const Program& program, const loader::Model& model,
                               const Feeds& given) {
  std::mt19937 random;
  std::vector<Feeds> trials;
  for (const Sizes& sizes : trial_sizes(program, given, random)) {
    Feeds& feeds = trials.emplace_back(given);
    for (size_t k = 0; k < feeds.size(); ++k) {
      const fluorite_tensor_info& input = model.inputs()[k];
      if (!feeds[k] && !input.optional)
        feeds[k] = made_up_input(program, k, input.type, sizes, random);
    }
  }
  return trials;
}

}  // namespace fluorite
