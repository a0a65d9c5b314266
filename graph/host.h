#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/array.h"

namespace fluorite {

// What a lowering may have the host do between its kernels.
class Host {
 public:
  // What one turn of a loop leaves for the next.
  struct Turn {
    Array result;  // A temporary of that turn.
    std::vector<Assignment> updates;
  };

  // A late symbol that is never negative.
  virtual Dim add_symbol(std::string name) = 0;
  // Waits for integers, and gives the symbols their values.
  virtual void bind(const Array& numbers, const Shape& symbols) = 0;
  // Takes turns while `condition` holds, each on the result of the last, and gives the final
  // result. It uses up `initial`, which is a temporary.
  virtual BufferId repeat(const Array& initial, std::vector<Assignment> starts,
                          const Dim& condition, const std::function<Turn(BufferId)>& turn) = 0;
  // Of the model's Loops that the node is in.
  virtual std::vector<Dim> loop_counters() const = 0;

 protected:
  ~Host() = default;
};

}  // namespace fluorite
