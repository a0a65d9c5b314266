#pragma once

#include <cstdint>
#include <vector>

#include "generators/grid.h"
#include "ir/stage.h"
#include "schedules/choices.h"
#include "schedules/machine.h"

// A contraction's task copies its inputs into a panel: for each channel, a box of positions, laid
// out flat. The panel's capacity is a constant, and the host code fits tiles to each shape within
// it.
namespace fluorite::cpu {

// A contraction whose panel would be larger falls back on its direct form.
inline constexpr int64_t kMaxPanelBytes = 16 << 20;

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct PanelAxis {
  Dim cells;         // What tiles share out along one window.
  int64_t halo = 0;  // A tile needs this many more positions than it has cells,
  Dim positions;     // but never more than this.
};

class Panel {
 public:
  // Each position takes `position_bytes` of scratch. It aims to fit the core's cache, and takes
  // more if the least tile needs it.
  Panel(std::vector<PanelAxis> axes, int64_t position_bytes, int64_t lanes, const Machine& machine,
        Choices& choices);

  bool fits() const { return positions_ <= kMaxPanelBytes / position_bytes_; }
  int64_t positions() const { return positions_; }
  // The factor by which halos add to the work on a large input, if the products skip only
  // a `skipped` share of what they might.
  double overlap(double skipped) const;

  // Its axes are batch, group, each window's cells, and `blocks` of features, of which a task takes
  // at most `most_blocks`.
  Grid grid(const Stage& contraction, const Dim& blocks, int64_t most_blocks) const;

 private:
  // The positions that the axes before `axis` are promised.
  int64_t reserved(size_t axis) const;

  std::vector<PanelAxis> axes_;
  int64_t position_bytes_, lanes_;
  std::vector<int64_t> spans_;  // The positions to aim for along each axis.
  int64_t positions_;
  int tasks_per_thread_;
};

}  // namespace fluorite::cpu
