#pragma once

#include "engine/lowering/layers.h"
#include "engine/lowering/views.h"

// A rule gives the builder's node a fast form, or gives false and leaves it to the operator's own loops.
namespace spotter::engine {

using LoweringRule = bool (*)(Builder& builder, const Node& node);

// Null if the operator has none.
LoweringRule lowering_rule(const Node& node);

bool lower_convolution(Builder& builder, const Node& node);
bool lower_matrix_product(Builder& builder, const Node& node);

bool lower_arithmetic(Builder& builder, const Node& node);
bool lower_activation(Builder& builder, const Node& node);
bool lower_quantize(Builder& builder, const Node& node);
bool lower_dequantize(Builder& builder, const Node& node);
bool lower_cast(Builder& builder, const Node& node);
bool lower_dynamic_quantize(Builder& builder, const Node& node);
bool lower_binarize(Builder& builder, const Node& node);

bool lower_reshape(Builder& builder, const Node& node);
bool lower_transpose(Builder& builder, const Node& node);
bool lower_slice(Builder& builder, const Node& node);
bool lower_split(Builder& builder, const Node& node);
bool lower_gather(Builder& builder, const Node& node);
bool lower_concat(Builder& builder, const Node& node);

bool lower_pool(Builder& builder, const Node& node);
bool lower_global_pool(Builder& builder, const Node& node);
bool lower_resize(Builder& builder, const Node& node);

bool lower_softmax(Builder& builder, const Node& node);
bool lower_layer_normalization(Builder& builder, const Node& node);

// What the rules share.

inline const Shape& shape_of(const Builder& builder, const std::string& tensor) {
  return builder.graph.type_of(tensor).shape;
}
// Floats or bytes, which is what a view can hold.
bool fits_lanes(const Builder& builder, const std::string& tensor);
// Nothing unless the tensor is one picture, [1, C, H, W], that fits lanes.
std::optional<View> image_view(Builder& builder, const std::string& tensor);
// Of a Conv, a ConvInteger or a pooling node on one picture.
Window2d window_2d(const Builder& builder, const Node& node);
// The form in which the tensor can be worked on where it lies, if any.
std::optional<Form> working_form(Builder& builder, const std::string& tensor);
// The tensor, ready for more terms: as a part of the layer that makes it, where that can be.
Pending open_terms(Builder& builder, const std::string& tensor, const Form& form);
// Adds or multiplies. The operand has the pending value's form.
void combine(Builder& builder, Pending& pending, Stage::Kind kind, View operand);
// Takes every `step`th pixel from `start` on, along the rows (axis 0) or the columns (1).
bool slice_pixels(View& view, int axis, int start, int step, int count);

// The tensors that pass from a Binarize to binary layers alone.
std::set<std::string> bit_tensors(const Graph& graph, const Wiring& wiring);
// For each output along `axis`, the one size that all its weights have, unless they are zero.
std::optional<std::vector<float>> magnitudes_of(const Tensor& weights, int axis);
View maximum_of_bits(Builder& builder, View input, const Window2d& window, const Form& form);
// A bit has no value for the padding's zero, so the windows at the edge get back what the lower value added.
void correct_bit_padding(Builder& builder, Pending& pending, const View& input, const Filters& filters,
                         const Window2d& window);

}  // namespace spotter::engine
