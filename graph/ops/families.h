#pragma once

#include <span>

#include "graph/op_def.h"

namespace fluorite {

// Each is defined in the file of its name.
std::span<const OpDef> activation_ops();
std::span<const OpDef> conversion_ops();
std::span<const OpDef> convolution_ops();
std::span<const OpDef> creation_ops();
std::span<const OpDef> diagonal_ops();
std::span<const OpDef> elementwise_ops();
std::span<const OpDef> grid_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> integer_product_ops();
std::span<const OpDef> matrix_ops();
std::span<const OpDef> movement_ops();
std::span<const OpDef> normalization_ops();
std::span<const OpDef> optimizer_ops();
std::span<const OpDef> padding_ops();
std::span<const OpDef> paddle_ops();
std::span<const OpDef> pooling_ops();
std::span<const OpDef> quantization_ops();
std::span<const OpDef> random_ops();
std::span<const OpDef> reduction_ops();
std::span<const OpDef> region_ops();
std::span<const OpDef> resize_ops();
std::span<const OpDef> scan_ops();
std::span<const OpDef> scatter_ops();
std::span<const OpDef> selection_ops();
std::span<const OpDef> signal_ops();
std::span<const OpDef> softmax_ops();
std::span<const OpDef> sorting_ops();
std::span<const OpDef> suppression_ops();
std::span<const OpDef> training_ops();
std::span<const OpDef> unpooling_ops();
std::span<const OpDef> view_ops();
std::span<const OpDef> warping_ops();

struct Family {
  std::string_view title;  // In the manual, which joins the families that share one.
  std::span<const OpDef> (*operators)();
};

// clang-format off
inline constexpr Family kFamilies[] = {
    {"Activations", activation_ops},
    {"Elementwise", conversion_ops},
    {"Convolution", convolution_ops},
    {"Creation", creation_ops},
    {"Matrices", diagonal_ops},
    {"Elementwise", elementwise_ops},
    {"Creation", grid_ops},
    {"Indexing", indexing_ops},
    {"Quantization", integer_product_ops},
    {"Matrices", matrix_ops},
    {"Movement", movement_ops},
    {"Normalization", normalization_ops},
    {"Training", optimizer_ops},
    {"Movement", padding_ops},
    {"Convolution", paddle_ops},
    {"Pools", pooling_ops},
    {"Quantization", quantization_ops},
    {"Random", random_ops},
    {"Reductions", reduction_ops},
    {"Pools", region_ops},
    {"Resampling", resize_ops},
    {"Scans", scan_ops},
    {"Indexing", scatter_ops},
    {"Movement", selection_ops},
    {"Signals", signal_ops},
    {"Normalization", softmax_ops},
    {"Sorting", sorting_ops},
    {"Sorting", suppression_ops},
    {"Training", training_ops},
    {"Pools", unpooling_ops},
    {"Views", view_ops},
    {"Resampling", warping_ops},
};
// clang-format on

}  // namespace fluorite
