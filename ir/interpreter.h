#pragma once

#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ir/stage.h"

namespace fluorite {

// What the compiler knows of one element: a number, or for an integer or a bool perhaps only a
// formula of symbols. A constant formula is always given as a number.
using Element = std::variant<Number, Dim>;

// Of an integer or a bool.
Dim as_formula(const Element& element);

// The element of a buffer at an address, if it is known.
using ElementSource = std::function<std::optional<Element>(BufferId, int64_t address)>;

// Runs `stages`, which between them fill a buffer of `size` elements, at compile time. This folds
// constants and makes shape arithmetic vanish.
//
// Gives nothing if an extent or address is symbolic, an element is unknown, a formula would have to
// pass through a float, a reduction is long, or a large stage has addresses that are not strided.
std::optional<std::vector<Element>> interpret(std::span<const Stage> stages, int64_t size,
                                              const ElementSource& source, const Facts& facts);

}  // namespace fluorite
