#include "graph/fusion/fuse.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "graph/fusion/compose.h"
#include "graph/fusion/policy.h"
#include "ir/axes.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;
using Stages = std::vector<Stage>;

void mark_derived_buffers(Program& program) {
  const auto is_constant = [&](const Stage& stage) { return program.is_constant(stage); };
  for (const Kernel& kernel : program.kernels) {
    Buffer& buffer = program.buffers[kernel.stages.front().store.buffer];
    if (buffer.role == Role::kIntermediate && buffer.size.constant() &&
        std::ranges::all_of(kernel.stages, is_constant)) {
      buffer.role = Role::kDerived;
    }
  }
}

// A reshape may take its leading extent from another tensor's batch. Nothing makes the two equal,
// though in practice they are. This is that hope.
Dim same_batch(const Stage& producer, const Stage& consumer) {
  const Dim batch = producer.extents.empty() ? 1 : producer.extents.front();
  const Access view = loads_of(consumer, producer.store.buffer).front()->loaded();
  for (const AtomPtr& atom : atoms_of(view.shape.empty() ? 1 : view.shape.front())) {
    if (atom->kind == Atom::Kind::kSymbol && Dim(atom) != batch) return equal(Dim(atom), batch);
  }
  return 1;
}

// The live stages, by the buffer that each writes and the buffers that it reads.
class Fuser {
 public:
  explicit Fuser(const Program& program) : program_(program) {
    for (const Kernel& kernel : std::views::reverse(program.kernels)) {
      const BufferId buffer = kernel.stages.front().store.buffer;
      if (role(buffer) != Role::kOutput && readers_[buffer].empty()) continue;
      order_.push_back(buffer);
      DimRewriter unify = program.facts.simplifier();
      for (const Stage& stage : kernel.stages) add(transform_dims(stage, std::ref(unify)));
    }
    std::ranges::reverse(order_);
  }

  std::vector<Kernel> run() {
    // Consumers first, so that the arms of a diamond have met by the time its top is considered.
    std::vector<BufferId> prologues;
    for (const BufferId buffer : std::views::reverse(order_)) {
      if (feeds_contraction(buffer)) {
        prologues.push_back(buffer);
      } else {
        inline_into_readers(buffer);
      }
    }
    for (const BufferId buffer : order_) absorb_reader(buffer);
    // Last, since a contraction repeats its prologue for each tile, and never its epilogue.
    for (const BufferId buffer : prologues) inline_into_readers(buffer);

    std::vector<Kernel> kernels;
    for (const BufferId buffer : order_) append_kernels(buffer, kernels);
    return kernels;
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

  bool feeds_contraction(BufferId buffer) {
    return std::ranges::any_of(readers_[buffer], [&](const Key& key) {
      return stages_.at(key).kind() == StageKind::kContract;
    });
  }

  bool crosses_load_time(const Stage& producer, const Stage& consumer) const {
    return role(producer.store.buffer) == Role::kDerived &&
           role(consumer.store.buffer) != Role::kDerived;
  }

  // Two stages, one fast under `hope` and one right without it.
  std::optional<Stages> with_fallback(const std::optional<Stage>& fast, const Dim& hope,
                                      const Stage& producer, const Stage& consumer) const {
    if (!fast) return std::nullopt;
    const Stage plain = producer.kind() == StageKind::kContract ? direct_form(producer) : producer;
    Stage otherwise = consumer;
    otherwise.active = both(consumer.active, negation(hope));
    const auto general = inline_producer(plain, otherwise, program_.facts, Division::kAllow);
    return general ? std::optional(Stages{*fast, *general}) : std::nullopt;
  }

  std::optional<Stages> inlined(const Stage& producer, const Stage& consumer) const {
    const Facts& facts = program_.facts;
    if (crosses_load_time(producer, consumer) && !worth_recomputing_constant(producer)) {
      return std::nullopt;
    }
    if (auto fused = inline_producer(producer, consumer, facts)) return Stages{*fused};

    const Dim hope = same_batch(producer, consumer);
    if (hope.constant() || consumer.reduction) return std::nullopt;
    const auto fast = inline_producer(specialize(producer, hope, facts),
                                      specialize(consumer, hope, facts), facts);
    return with_fallback(fast, hope, producer, consumer);
  }

  std::optional<Stages> absorbed(const Stage& producer, const Stage& consumer) const {
    const Facts& facts = program_.facts;
    if (auto fused = absorb_consumer(producer, consumer, facts)) return Stages{*fused};

    // A residual with extents of its own might broadcast the contraction's result.
    const std::vector<Scalar> loads = loads_of(consumer, producer.store.buffer);
    if (producer.kind() != StageKind::kContract || consumer.reduction || loads.size() != 1 ||
        writers_.at(producer.store.buffer).size() != 1) {
      return std::nullopt;
    }
    const Dim hope = without_broadcasts({loads.front()->loaded().address()});
    if (hope.constant()) return std::nullopt;
    const auto fast = absorb_consumer(producer, specialize(consumer, hope, facts), facts);
    return with_fallback(fast, hope, producer, consumer);
  }

  void inline_into_readers(BufferId buffer) {
    if (role(buffer) == Role::kOutput || writers_[buffer].size() != 1) return;
    const Stage producer = stages_.at(*writers_[buffer].begin());
    std::vector<const Stage*> consumers;
    for (const Key& key : readers_[buffer]) consumers.push_back(&stages_.at(key));
    if (producer.reduction || producer.when != 1 || !worth_inlining(producer, consumers)) return;

    std::map<Key, Stages> patch;
    for (const Key& key : readers_[buffer]) {
      std::optional<Stages> fused = inlined(producer, stages_.at(key));
      if (!fused || !std::ranges::all_of(*fused, is_schedulable)) return;
      patch.emplace(key, std::move(*fused));
    }
    for (auto& [key, fused] : patch) replace(key, std::move(fused));
    remove_writers(buffer);
  }

  void absorb_reader(BufferId buffer) {
    if (role(buffer) == Role::kOutput || readers_[buffer].size() != 1 ||
        writers_[buffer].size() > kMaxAbsorbingStages) {
      return;
    }
    const Key reader = *readers_[buffer].begin();
    Stages patch;
    for (const Key& key : writers_[buffer]) {
      if (crosses_load_time(stages_.at(key), stages_.at(reader))) return;
      const std::optional<Stages> fused = absorbed(stages_.at(key), stages_.at(reader));
      if (!fused || !std::ranges::all_of(*fused, is_schedulable)) return;
      patch.insert(patch.end(), fused->begin(), fused->end());
    }
    replace(reader, std::move(patch));
    remove_writers(buffer);
  }

  // Gathers share a launch. Each contraction has its own, with its fallback if it has one.
  void append_kernels(BufferId buffer, std::vector<Kernel>& kernels) {
    Kernel gathers;
    const size_t first = kernels.size();
    for (const Key& key : writers_[buffer]) {
      Stage stage = simplify(stages_.at(key), program_.facts);
      if (stage.kind() == StageKind::kGather) {
        gathers.stages.push_back(std::move(stage));
        continue;
      }
      if (stage.kind() == StageKind::kContract || kernels.size() == first) kernels.emplace_back();
      kernels.back().stages.push_back(std::move(stage));
    }
    if (!gathers.stages.empty()) kernels.push_back(std::move(gathers));
  }

  const Program& program_;
  std::vector<BufferId> order_;
  std::map<Key, Stage> stages_;
  std::map<BufferId, std::set<Key>> writers_, readers_;
  size_t next_key_ = 0;
};

}  // namespace

Program fuse(Program program) {
  std::erase_if(program.kernels, [](const Kernel& kernel) { return kernel.stages.empty(); });
  mark_derived_buffers(program);
  program.kernels = Fuser(program).run();
  return program;
}

}  // namespace fluorite
