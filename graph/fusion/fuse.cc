#include "graph/fusion/fuse.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "graph/fusion/compose.h"
#include "graph/fusion/likely_view.h"
#include "graph/fusion/policy.h"
#include "ir/axes.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;
using Stages = std::vector<Stage>;

constexpr Refusal kReadOutside{
    "a branch, a loop or a wait of the host comes before one of its uses"};
constexpr Refusal kComputedAtLoad{"it is constant, and so is computed once, at load"};

// Those that the caller or the host reads.
std::set<BufferId> buffers_read_by_no_kernel(const Program& program) {
  std::set<BufferId> buffers;
  for (const Port& output : program.outputs) buffers.insert(output.buffer);
  for (const IndexCheck& check : program.index_checks) buffers.insert(check.buffer);
  for_each_statement(program.statements, [&](const Statement& statement) {
    for (const BufferId id : buffers_of(statement)) buffers.insert(id);
  });
  return buffers;
}

void mark_derived_buffers(Program& program, const std::set<BufferId>& excluded) {
  const auto is_constant = [&](const Stage& stage) { return program.is_constant(stage); };
  for (const Kernel& kernel : program.kernels) {
    const BufferId id = kernel.stages.front().store.buffer;
    Buffer& buffer = program.buffers[id];
    if (!excluded.contains(id) && !buffer.accumulates && buffer.size.constant() &&
        std::ranges::all_of(kernel.stages, is_constant)) {
      buffer.role = Role::kDerived;
    }
  }
}

// The live stages of one block, by the buffer that each writes and the buffers that it reads.
class Fuser {
 public:
  // `kept` has the buffers that are read outside the block.
  Fuser(const Program& program, BlockId block, const std::set<BufferId>& kept)
      : program_(program), facts_(program.facts_in(block)), kept_(kept) {
    const auto own = std::ranges::equal_range(program.kernels, block, {}, &Kernel::block);
    for (const Kernel& kernel : std::views::reverse(own)) {
      const BufferId buffer = kernel.stages.front().store.buffer;
      if (!kept_.contains(buffer) && readers_[buffer].empty()) continue;
      order_.push_back(buffer);
      DimRewriter unify = facts_.simplifier();
      for (const Stage& stage : kernel.stages) add(transform_dims(stage, std::ref(unify)));
    }
    std::ranges::reverse(order_);
  }

  Refusals join() {
    // Consumers first, so that the arms of a diamond have met by the time its top is considered.
    Refusals refusals;
    const auto try_inlining = [&](BufferId buffer) {
      if (!can_be_inlined(buffer)) return;
      if (const auto refusal = inline_into_readers(buffer)) refusals.emplace(buffer, *refusal);
    };
    std::vector<BufferId> repeated;
    for (const BufferId buffer : std::views::reverse(order_)) {
      if (would_repeat_work(buffer)) {
        repeated.push_back(buffer);
      } else {
        try_inlining(buffer);
      }
    }
    for (const BufferId buffer : order_) {
      if (readers_[buffer].empty()) continue;
      if (const auto refusal = absorb_reader(buffer)) refusals.emplace(buffer, *refusal);
    }
    // Last, since an epilogue does the same work only once.
    std::ranges::for_each(repeated, try_inlining);
    std::erase_if(refusals, [&](const auto& entry) { return writers_[entry.first].empty(); });
    return refusals;
  }

  std::vector<Kernel> kernels() {
    std::vector<Kernel> kernels;
    for (const BufferId buffer : order_) append_kernels(buffer, kernels);
    return kernels;
  }

  std::vector<BufferId> buffers_from_outside() {
    std::vector<BufferId> buffers;
    for (const auto& [buffer, readers] : readers_) {
      const bool is_computed = role(buffer) != Role::kInput && role(buffer) != Role::kConstant;
      if (is_computed && !readers.empty() && writers_[buffer].empty()) buffers.push_back(buffer);
    }
    return buffers;
  }

 private:
  // Replacements extend the key of the stage they replace, which keeps stages in the model's order.
  using Key = std::vector<size_t>;

  Role role(BufferId buffer) const { return program_.buffers[buffer].role; }

  void add(Stage stage) { add({next_key_++}, std::move(stage)); }

  void add(const Key& key, Stage stage) {
    writers_[stage.store.buffer].insert(key);
    for (const BufferId buffer : stage.buffers_read()) readers_[buffer].insert(key);
    stages_.emplace(key, std::move(stage));
  }

  void replace(Key key, Stages replacements) {
    const Stage& old = stages_.at(key);
    writers_[old.store.buffer].erase(key);
    for (const BufferId buffer : old.buffers_read()) readers_[buffer].erase(key);
    stages_.erase(key);
    if (replacements.size() > 1) key.push_back(0);
    for (Stage& stage : replacements) {
      add(key, std::move(stage));
      ++key.back();
    }
  }

  void remove_writers(BufferId buffer) {
    while (!writers_[buffer].empty()) replace(*writers_[buffer].begin(), {});
  }

  // Each reader would compute it, and a contraction would for each tile.
  bool would_repeat_work(BufferId buffer) {
    const auto computes = [&](const Key& key) { return work_of(stages_.at(key).value) > 0; };
    const auto contracts = [&](const Key& key) {
      return stages_.at(key).kind() == StageKind::kContract;
    };
    return std::ranges::any_of(writers_[buffer], computes) &&
           (readers_[buffer].size() > 1 || std::ranges::any_of(readers_[buffer], contracts));
  }

  bool crosses_load_time(const Stage& producer, const Stage& consumer) const {
    return role(producer.store.buffer) == Role::kDerived &&
           role(consumer.store.buffer) != Role::kDerived;
  }

  static Attempt<Stages> if_schedulable(Stages stages) {
    for (const Stage& stage : stages) {
      if (const auto refusal = against_scheduling(stage)) return *refusal;
    }
    return stages;
  }

  // Two stages, one fast under `hope` and one right without it.
  Attempt<Stages> with_fallback(const Attempt<Stage>& fast, const Dim& hope, const Stage& producer,
                                const Stage& consumer) const {
    if (!fast) return fast.refusal();
    const Stage plain = producer.kind() == StageKind::kContract ? direct_form(producer) : producer;
    Stage otherwise = consumer;
    otherwise.active = both(consumer.active, negation(hope));
    const auto general = inline_producer(plain, otherwise, facts_, Division::kAllow);
    return general ? if_schedulable({*fast, *general}) : general.refusal();
  }

  Attempt<Stages> inlined(const Stage& producer, const Stage& consumer) const {
    if (crosses_load_time(producer, consumer) && !worth_recomputing_constant(producer)) {
      return kComputedAtLoad;
    }
    const auto fused = inline_producer(producer, consumer, facts_);
    if (fused) return if_schedulable({*fused});

    const std::optional<LikelyView> likely = likely_view(producer, consumer);
    if (!likely || consumer.reduction) return fused.refusal();
    return with_fallback(inline_producer(producer, likely->consumer, facts_), likely->hope,
                         producer, consumer);
  }

  Attempt<Stages> absorbed(const Stage& producer, const Stage& consumer) const {
    if (crosses_load_time(producer, consumer)) return kComputedAtLoad;
    const auto fused = absorb_consumer(producer, consumer, facts_);
    if (fused) return if_schedulable({*fused});

    // A residual with extents of its own might broadcast the contraction's result.
    const std::vector<Scalar> loads = loads_of(consumer, producer.store.buffer);
    if (producer.kind() != StageKind::kContract || consumer.reduction || loads.size() != 1 ||
        writers_.at(producer.store.buffer).size() != 1) {
      return fused.refusal();
    }
    const Dim hope = without_broadcasts({loads.front()->loaded().address()});
    if (hope.constant()) return fused.refusal();
    const auto fast = absorb_consumer(producer, specialize(consumer, hope, facts_), facts_);
    return with_fallback(fast, hope, producer, consumer);
  }

  // Whether one formula gives every element.
  bool can_be_inlined(BufferId buffer) {
    if (kept_.contains(buffer) || writers_[buffer].size() != 1) return false;
    const Stage& producer = stages_.at(*writers_[buffer].begin());
    return !producer.reduction && producer.when == 1;
  }

  std::optional<Refusal> inline_into_readers(BufferId buffer) {
    const Stage producer = stages_.at(*writers_[buffer].begin());
    std::vector<const Stage*> consumers;
    for (const Key& key : readers_[buffer]) consumers.push_back(&stages_.at(key));
    if (const auto refusal = against_inlining(producer, consumers)) return refusal;

    std::map<Key, Stages> patch;
    for (const Key& key : readers_[buffer]) {
      const Attempt<Stages> fused = inlined(producer, stages_.at(key));
      if (!fused) return fused.refusal();
      patch.emplace(key, *fused);
    }
    for (auto& [key, fused] : patch) replace(key, std::move(fused));
    remove_writers(buffer);
    return std::nullopt;
  }

  std::optional<Refusal> absorb_reader(BufferId buffer) {
    if (role(buffer) == Role::kOutput) return Refusal{"it is an output"};
    if (kept_.contains(buffer)) return kReadOutside;
    if (readers_[buffer].size() != 1) return Refusal{"it has several readers"};
    if (writers_[buffer].size() > kMaxAbsorbingStages) return Refusal{"it has too many pieces"};

    const Key reader = *readers_[buffer].begin();
    Stages patch;
    for (const Key& key : writers_[buffer]) {
      const Attempt<Stages> fused = absorbed(stages_.at(key), stages_.at(reader));
      if (!fused) return fused.refusal();
      std::ranges::copy(*fused, std::back_inserter(patch));
    }
    replace(reader, std::move(patch));
    remove_writers(buffer);
    return std::nullopt;
  }

  // Gathers share a launch. Each contraction has its own, with its fallback if it has one. An
  // irregular stage comes last, since it may change what the others store.
  void append_kernels(BufferId buffer, std::vector<Kernel>& kernels) {
    Kernel gathers, irregular;
    const size_t first = kernels.size();
    for (const Key& key : writers_[buffer]) {
      Stage stage = simplify(stages_.at(key), facts_);
      const StageKind kind = stage.kind();
      if (kind == StageKind::kGather || kind == StageKind::kIrregular) {
        (kind == StageKind::kGather ? gathers : irregular).stages.push_back(std::move(stage));
        continue;
      }
      if (kind == StageKind::kContract || kernels.size() == first) kernels.emplace_back();
      kernels.back().stages.push_back(std::move(stage));
    }
    for (Kernel* kernel : {&gathers, &irregular}) {
      if (!kernel->stages.empty()) kernels.push_back(std::move(*kernel));
    }
  }

  const Program& program_;
  const Facts& facts_;
  const std::set<BufferId>& kept_;
  std::vector<BufferId> order_;
  std::map<Key, Stage> stages_;
  std::map<BufferId, std::set<Key>> writers_, readers_;
  size_t next_key_ = 0;
};

}  // namespace

Fused fuse(Program program, Joining joining) {
  std::erase_if(program.kernels, [](const Kernel& kernel) { return kernel.stages.empty(); });
  std::set<BufferId> kept = buffers_read_by_no_kernel(program);
  mark_derived_buffers(program, kept);

  // Last block first. A loop's later blocks reach its earlier ones only through moves.
  Refusals refusals;
  std::vector<Kernel> reversed;
  for (BlockId block = program.blocks.size(); block-- > 0;) {
    Fuser fuser(program, block, kept);
    if (joining == Joining::kOn) refusals.merge(fuser.join());
    std::vector<Kernel> kernels = fuser.kernels();
    for (Kernel& kernel : std::views::reverse(kernels)) {
      kernel.block = block;
      reversed.push_back(std::move(kernel));
    }
    for (const BufferId buffer : fuser.buffers_from_outside()) {
      if (kept.insert(buffer).second) refusals.emplace(buffer, kReadOutside);
    }
  }
  program.kernels = {std::make_move_iterator(reversed.rbegin()),
                     std::make_move_iterator(reversed.rend())};
  return {.program = std::move(program), .refusals = std::move(refusals)};
}

}  // namespace fluorite
