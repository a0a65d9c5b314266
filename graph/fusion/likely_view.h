#pragma once

#include <optional>

#include "ir/stage.h"

namespace fluorite {

// A reshape may take an extent from another tensor, such as its batch. Nothing makes that equal to
// the extents that it stands for, though in practice it is.
struct LikelyView {
  Dim hope;        // The condition that it is.
  Stage consumer;  // Where the hope holds, reading the producer's own extents.
};

// Nothing if `consumer` borrows no extent for its view of what `producer` writes.
std::optional<LikelyView> likely_view(const Stage& producer, const Stage& consumer);

}  // namespace fluorite
