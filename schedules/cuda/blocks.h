#pragma once

#include <memory>
#include <span>
#include <vector>

#include "schedules/schedule.h"

// Sharing out a launch's blocks. Each tile of a grid is one block, and all of them lie along the
// launch's x axis, the only one that has room for any number.
namespace fluorite::cuda {

inline constexpr int kWarp = 32;
// In a block of any gather or reduce schedule, so that they can share a launch.
inline constexpr int kThreads = 256;

// How many copies of `value` a thread should have under way, to hide the latency of their loads.
int unroll_for(const Scalar& value);

// A stage, and how it runs at the shapes where `when` holds.
struct Piece {
  Stage stage;
  Grid grid;
  std::shared_ptr<const Schedule> schedule;
  Dim when = 1;
};

// One launch of pieces that write one buffer, each in its own range of blocks.
Call launch_of(std::span<const Piece> pieces, const Program& program);

// Hands out a stage's shapes: each piece takes those that it can from what earlier ones left.
class PieceList {
 public:
  PieceList(const Stage& stage, const Program& program);

  template <typename Form>
  void add(const Form& form, const Stage& stage, const Grid& grid, const Dim& possible = 1) {
    add_piece({stage, grid, std::make_shared<Form>(form), possible});
  }

  std::vector<Piece> take() && { return std::move(pieces_); }

 private:
  void add_piece(Piece piece);

  const Program& program_;
  Dim left_;
  std::vector<Piece> pieces_;
};

}  // namespace fluorite::cuda
