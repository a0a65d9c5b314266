#pragma once

#include <span>

#include "graph/op_def.h"

namespace fluorite {

// Each is defined in the file of its name.
std::span<const OpDef> activation_ops();
std::span<const OpDef> convolution_ops();
std::span<const OpDef> creation_ops();
std::span<const OpDef> diagonal_ops();
std::span<const OpDef> elementwise_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> matrix_ops();
std::span<const OpDef> movement_ops();
std::span<const OpDef> normalization_ops();
std::span<const OpDef> padding_ops();
std::span<const OpDef> paddle_ops();
std::span<const OpDef> pooling_ops();
std::span<const OpDef> random_ops();
std::span<const OpDef> reduction_ops();
std::span<const OpDef> resize_ops();
std::span<const OpDef> scan_ops();
std::span<const OpDef> scatter_ops();
std::span<const OpDef> selection_ops();
std::span<const OpDef> signal_ops();
std::span<const OpDef> softmax_ops();
std::span<const OpDef> sorting_ops();
std::span<const OpDef> suppression_ops();
std::span<const OpDef> training_ops();
std::span<const OpDef> view_ops();

inline constexpr std::span<const OpDef> (*kFamilies[])() = {
    activation_ops, convolution_ops, creation_ops,  diagonal_ops,      elementwise_ops,
    indexing_ops,   matrix_ops,      movement_ops,  normalization_ops, padding_ops,
    paddle_ops,     pooling_ops,     random_ops,    reduction_ops,     resize_ops,
    scan_ops,       scatter_ops,     selection_ops, signal_ops,        softmax_ops,
    sorting_ops,    suppression_ops, training_ops,  view_ops,
};

}  // namespace fluorite
