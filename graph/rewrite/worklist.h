#pragma once

#include <optional>
#include <queue>
#include <vector>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

// Hands out nodes in sweeps, each from producers to consumers. A node that the current sweep has
// passed waits for the next, so one with many operands is not revisited for each of them.
class Worklist {
 public:
  // False if the node was waiting already.
  bool push(NodeId id, size_t place) {
    if (id >= is_waiting_.size()) is_waiting_.resize(id + 1);
    if (is_waiting_[id]) return false;
    is_waiting_[id] = true;
    queue_.push({current_.sweep + (place < current_.place ? 1 : 0), place, id});
    return true;
  }

  std::optional<NodeId> pop() {
    if (queue_.empty()) return std::nullopt;
    current_ = queue_.top();
    queue_.pop();
    is_waiting_[current_.id] = false;
    return current_.id;
  }

 private:
  struct Entry {
    size_t sweep = 0, place = 0;
    NodeId id = 0;
    auto operator<=>(const Entry&) const = default;
  };

  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::vector<bool> is_waiting_;  // By NodeId.
  Entry current_;
};

}  // namespace fluorite
