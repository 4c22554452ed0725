#pragma once

#include "engine/passes/rewriter.h"

// The rewrites that prepare() applies, each a Rewriter::Rule.
namespace spotter::engine {

// simplify.cpp
bool drop_idle_node(const Node& node, Rewriter& rewriter);
bool name_output_directly(const Node& node, Rewriter& rewriter);
bool merge_rearrangements(const Node& node, Rewriter& rewriter);
bool merge_equal_quantizers(const Node& node, Rewriter& rewriter);
bool drop_requantization(const Node& node, Rewriter& rewriter);

// fuse_activations.cpp
bool fuse_gated_activation(const Node& node, Rewriter& rewriter);
bool fuse_hard_sigmoid(const Node& node, Rewriter& rewriter);

// fuse_normalization.cpp
bool fuse_layer_norm(const Node& node, Rewriter& rewriter);
bool fold_into_layer_norm(const Node& node, Rewriter& rewriter);
bool pool_spatial_mean(const Node& node, Rewriter& rewriter);

// find_binarization.cpp
bool binarize_comparison(const Node& node, Rewriter& rewriter);
bool binarize_sign(const Node& node, Rewriter& rewriter);
bool drop_straight_through(const Node& node, Rewriter& rewriter);
bool split_ternary_input(const Node& node, Rewriter& rewriter);
bool level_binary_weights(const Node& node, Rewriter& rewriter);

// fuse_binarization.cpp
bool fold_into_levels(const Node& node, Rewriter& rewriter);
bool fold_into_threshold(const Node& node, Rewriter& rewriter);
bool binarize_before_joining(const Node& node, Rewriter& rewriter);

// fuse_convolution.cpp
bool fold_into_convolution(const Node& node, Rewriter& rewriter);
bool fold_into_matrix_product(const Node& node, Rewriter& rewriter);
bool fold_input_scale(const Node& node, Rewriter& rewriter);
bool fold_padding(const Node& node, Rewriter& rewriter);

}  // namespace spotter::engine
