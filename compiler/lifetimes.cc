#include "compiler/lifetimes.h"

#include <algorithm>

namespace fluorite {
namespace {

class Timeline {
 public:
  explicit Timeline(const ScheduledProgram& scheduled)
      : scheduled_(scheduled), program_(scheduled.program) {}

  std::map<BufferId, Lifetime> lifetimes() && { return std::move(lifetimes_); }

  void walk(const Statements& statements, bool is_nested) {
    for (const Statement& one : statements) {
      if (const auto* run = one.as<statement::Run>()) {
        walk_block(run->block, is_nested);
      } else if (const auto* choice = one.as<statement::If>()) {
        walk(choice->then, true);
        walk(choice->otherwise, true);
      } else if (const auto* loop = one.as<statement::Loop>()) {
        walk_loop(*loop);
      } else {
        step(buffers_of(one), is_nested);
        if (!one.as<statement::Move>()) continue;
        for (const BufferId id : buffers_of(one)) lifetimes_[id].is_sized_on_use = true;
      }
    }
  }

 private:
  void step(std::vector<BufferId> buffers, bool is_nested) {
    for (const BufferId id : buffers) {
      const auto [entry, is_new] = lifetimes_.try_emplace(id, Lifetime{.first = steps_.size()});
      entry->second.last = steps_.size();
      // A size in a branch or a loop means nothing until the guards there have passed.
      if (is_new) {
        entry->second.is_sized_on_use = is_nested || program_.is_late(program_.buffers[id].size);
      }
    }
    steps_.push_back(std::move(buffers));
  }

  void walk_block(BlockId block, bool is_nested) {
    for (const Launch& launch : scheduled_.launches_in(block)) {
      if (program_.runs_at_load(launch.kernel)) continue;
      const std::set<BufferId> buffers = launch.buffers();
      step({buffers.begin(), buffers.end()}, is_nested);
    }
  }

  // What comes from before the loop, or builds up in it, lasts through every iteration.
  void walk_loop(const statement::Loop& loop) {
    const size_t begin = steps_.size();
    walk(loop.body, true);
    for (const std::vector<BufferId>& buffers : std::span(steps_).subspan(begin)) {
      for (const BufferId id : buffers) {
        Lifetime& lifetime = lifetimes_.at(id);
        if (lifetime.first >= begin && !program_.buffers[id].accumulates) continue;
        lifetime.first = std::min(lifetime.first, begin);
        lifetime.last = steps_.size() - 1;
      }
    }
  }

  const ScheduledProgram& scheduled_;
  const Program& program_;
  std::vector<std::vector<BufferId>> steps_;
  std::map<BufferId, Lifetime> lifetimes_;
};

}  // namespace

std::map<BufferId, Lifetime> find_lifetimes(const ScheduledProgram& scheduled) {
  Timeline timeline(scheduled);
  timeline.walk(scheduled.program.statements, /*is_nested=*/false);
  return std::move(timeline).lifetimes();
}

}  // namespace fluorite
