#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace spotter::engine {

// Checks a graph and rewrites it into the canonical form that Model compiles and the quantizer edits:
// - Every shape is fixed and in `types`. `input_shapes`, where given, replace the inputs' own; an open
//   batch becomes 1.
// - Floats are FP32, constants are folded, and each node has a name and is needed by an output.
// - Nodes of ONNX's own domain have the form of one opset, so the graph is a valid file again.
// - Quantization is QuantizeLinear and DequantizeLinear around float operators. A DequantizeLinear
//   of constant integers is kept: it is how a layer's weights and bias are known to be quantized.
//   Both always have a zero point. Either it and the scale are scalars, or they are lists along an
//   `axis` that counts from 0.
// - Flatten, Squeeze and Unsqueeze are Reshape, Upsample is Resize, and batch norm is Mul and Add. Only
//   the operators of engine/ops are left, and Identity only where an output cannot be named otherwise.
// - Batch norm, constant scales and biases, and zero padding are inside the convolution beside them,
//   wherever that leaves quantized weights as they are.
// - Each way to binarize an activation is Binarize(x, threshold, low, high) of the domain "spotter", which
//   gives `high` above the threshold, and at it unless the attribute `strict` is set. It stands as early as
//   it can: before pooling and joins, with rising steps before it folded into the threshold. The weights of
//   a binary layer are floats of exactly plus or minus one size for each filter.
// A prepared graph can be edited and prepared again.
Graph prepare(Graph graph, const std::vector<Shape>& input_shapes = {});

}  // namespace spotter::engine
