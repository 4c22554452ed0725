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

// fuse_convolution.cpp
bool fold_into_convolution(const Node& node, Rewriter& rewriter);
bool fold_input_scale(const Node& node, Rewriter& rewriter);
bool fold_padding(const Node& node, Rewriter& rewriter);

}  // namespace spotter::engine
