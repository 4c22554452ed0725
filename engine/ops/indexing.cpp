// Operators that pick or place elements by index. Indices may come from the picture, so each is checked.
#include <cstring>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

std::int64_t checked_index(std::int64_t index, std::int64_t size) {
  if (index < -size || index >= size) fail("the index {} lies outside a dimension of {}", index, size);
  return index < 0 ? index + size : index;
}

Integers checked_indices(const Tensor& tensor, std::int64_t size) {
  Integers indices = tensor.integers();
  for (std::int64_t& index : indices) index = checked_index(index, size);
  return indices;
}

Types infer_gather(const Node& node, Inputs inputs) {
  Shape shape = inputs[0]->shape();
  const int axis = resolve_axis(node.integer("axis", 0), shape.size());
  if (inputs[1]->has_data()) checked_indices(*inputs[1], shape[axis]);
  shape.insert(shape.erase(shape.begin() + axis), inputs[1]->shape().begin(), inputs[1]->shape().end());
  return {{inputs[0]->element(), shape}};
}

void evaluate_gather(const Node& node, Inputs inputs, Outputs outputs) {
  const int axis = resolve_axis(node.integer("axis", 0), inputs[0]->rank());
  take_slices(*inputs[0], axis, checked_indices(*inputs[1], inputs[0]->shape()[axis]), outputs[0]);
}

Types infer_gather_elements(const Node& node, Inputs inputs) {
  const Shape& data = inputs[0]->shape();
  const Shape& indices = inputs[1]->shape();
  const int axis = resolve_axis(node.integer("axis", 0), data.size());
  bool fits = indices.size() == data.size();
  for (size_t i = 0; fits && i < data.size(); ++i) fits = i == axis || indices[i] <= data[i];
  if (!fits) fail("indices of shape {} do not fit data of shape {}", to_string(indices), to_string(data));
  return {{inputs[0]->element(), indices}};
}

// Where in the flattened data each index of GatherElements or ScatterElements points.
Integers element_places(const Node& node, const Tensor& data, const Tensor& indices) {
  const int axis = resolve_axis(node.integer("axis", 0), data.rank());
  Integers places = checked_indices(indices, data.shape()[axis]);
  Strides strides = dense_strides(data.shape());
  const std::int64_t axis_stride = std::exchange(strides[axis], 0);
  auto place = places.begin();
  for_each_row(indices.shape(), {strides}, [&](const Row& row) {
    for (std::int64_t i = 0; i < row.length; ++i, ++place)
      *place = *place * axis_stride + row.start[0] + i * row.step[0];
  });
  return places;
}

void evaluate_gather_elements(const Node& node, Inputs inputs, Outputs outputs) {
  const Tensor& data = *inputs[0];
  take_slices(data.reshaped({data.count()}), 0, element_places(node, data, *inputs[1]), outputs[0]);
}

// The operator that joins an old value and its update.
Node scatter_combiner(const Node& node) {
  constexpr const char* kOperators[] = {"", "Add", "Mul", "Max", "Min"};
  return {kOperators[choice(node, "reduction", {"none", "add", "mul", "max", "min"})]};
}

Types infer_scatter(const Node& node, Inputs inputs, const Shape& updates) {
  scatter_combiner(node);
  require_type(inputs[2], inputs[0]->element());
  require_count(inputs[2], element_count(updates), "input 'updates'");
  return {inputs[0]->type()};
}

// The data as rows of `length` elements, with the updates in the place of those listed.
void scatter_rows(const Node& node, Inputs inputs, const Integers& rows, std::int64_t length,
                  Tensor& output) {
  convert(*inputs[0], output);
  const Node combiner = scatter_combiner(node);
  const Operator* combine = find_operator(combiner);
  const TensorType row{output.element(), {length}};
  const size_t bytes = row.bytes();
  Tensor updates = *inputs[2];
  for (size_t i = 0; i < rows.size(); ++i) {
    std::byte* place = output.data() + rows[i] * bytes;
    if (combine) {
      Tensor old = Tensor::borrow(row, place);
      const Tensor update = Tensor::borrow(row, updates.data() + i * bytes);
      combine->evaluate(combiner, std::array<const Tensor*, 2>{&old, &update}, {&old, 1});
    } else {
      std::memcpy(place, updates.data() + i * bytes, bytes);
    }
  }
}

Types infer_scatter_elements(const Node& node, Inputs inputs) {
  return infer_scatter(node, inputs, infer_gather_elements(node, inputs)[0].shape);
}

void evaluate_scatter_elements(const Node& node, Inputs inputs, Outputs outputs) {
  scatter_rows(node, inputs, element_places(node, *inputs[0], *inputs[1]), 1, outputs[0]);
}

// The shape of what GatherND picks and ScatterND places. The last axis of `indices` holds coordinates.
Shape addressed_shape(const Tensor& data, const Tensor& indices, std::int64_t batch_axes) {
  Shape shape = indices.shape();
  if (batch_axes < 0 || batch_axes >= indices.rank() || shape.back() < 1 ||
      batch_axes + shape.back() > data.rank() ||
      !std::equal(shape.begin(), shape.begin() + batch_axes, data.shape().begin())) {
    fail("indices of shape {} do not fit data of shape {}", to_string(shape), to_string(data.shape()));
  }
  const std::int64_t depth = batch_axes + shape.back();
  shape.pop_back();
  shape.insert(shape.end(), data.shape().begin() + depth, data.shape().end());
  return shape;
}

// The data as a matrix, and which of its rows each group of coordinates means.
std::pair<Shape, Integers> addressed_rows(const Shape& data, const Tensor& indices, std::int64_t batch_axes) {
  const Integers coordinates = indices.integers();
  const std::int64_t depth = indices.shape().back();
  const std::int64_t per_batch = element_count(std::span(indices.shape()).subspan(batch_axes)) / depth;
  Integers rows(coordinates.size() / depth);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = i / per_batch;
    for (std::int64_t k = 0; k < depth; ++k) {
      const std::int64_t size = data[batch_axes + k];
      rows[i] = rows[i] * size + checked_index(coordinates[i * depth + k], size);
    }
  }
  const AroundAxis around(data, batch_axes + depth - 1);
  return {{around.outer * around.size, around.inner}, rows};
}

Types infer_gather_nd(const Node& node, Inputs inputs) {
  return {{inputs[0]->element(), addressed_shape(*inputs[0], *inputs[1], node.integer("batch_dims", 0))}};
}

void evaluate_gather_nd(const Node& node, Inputs inputs, Outputs outputs) {
  const auto [matrix, rows] = addressed_rows(inputs[0]->shape(), *inputs[1], node.integer("batch_dims", 0));
  take_slices(inputs[0]->reshaped(matrix), 0, rows, outputs[0]);
}

Types infer_scatter_nd(const Node& node, Inputs inputs) {
  return infer_scatter(node, inputs, addressed_shape(*inputs[0], *inputs[1], 0));
}

void evaluate_scatter_nd(const Node& node, Inputs inputs, Outputs outputs) {
  const auto [matrix, rows] = addressed_rows(inputs[0]->shape(), *inputs[1], 0);
  scatter_rows(node, inputs, rows, matrix[1], outputs[0]);
}

enum class PadMode { constant, edge, reflect, wrap };

PadMode pad_mode(const Node& node) {
  return static_cast<PadMode>(choice(node, "mode", {"constant", "edge", "reflect", "wrap"}));
}

// What comes before each axis, then what comes after each.
Integers pads_of_all_axes(Inputs inputs) {
  const size_t rank = inputs[0]->rank();
  const Integers given = constant_input(inputs, 1, "pads").integers();
  const Integers axes = optional_input(inputs, 3)
                            ? resolve_axes(constant_input(inputs, 3, "axes").integers(), rank)
                            : first_integers(rank);
  require_count(inputs[1], 2 * axes.size(), "list of pads");
  Integers pads(2 * rank);
  for (size_t i = 0; i < given.size(); ++i) {
    const std::int64_t axis = axes[i % axes.size()];
    if (given[i] < -inputs[0]->shape()[axis] || given[i] > INT32_MAX)
      fail("the pad {} is out of range", given[i]);
    pads[i / axes.size() * rank + axis] = given[i];
  }
  return pads;
}

Types infer_pad(const Node& node, Inputs inputs) {
  if (pad_mode(node) != PadMode::constant && inputs[0]->count() == 0)
    fail("an empty tensor has no edge to repeat");
  require_type(optional_input(inputs, 2), inputs[0]->element());
  require_count(optional_input(inputs, 2), 1, "value");
  const Integers pads = pads_of_all_axes(inputs);
  TensorType type = inputs[0]->type();
  for (size_t axis = 0; axis < type.shape.size(); ++axis)
    type.shape[axis] += pads[axis] + pads[type.shape.size() + axis];
  return {type};
}

void pad_with_value(const Tensor& x, const Integers& pads, const Tensor& value, Tensor& y) {
  broadcast_into(value.reshaped({}), y);
  Placement source{dense_strides(x.shape())};
  Placement target{dense_strides(y.shape())};
  Shape kept = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t cut = std::max<std::int64_t>(-pads[axis], 0);
    source.offset += cut * source.strides[axis];
    target.offset += (pads[axis] + cut) * target.strides[axis];
    kept[axis] =
        std::max<std::int64_t>(kept[axis] - cut + std::min<std::int64_t>(pads[x.rank() + axis], 0), 0);
  }
  copy_elements(kept, x, source, y, target);
}

std::int64_t padded_index(PadMode mode, std::int64_t index, std::int64_t size) {
  if (mode == PadMode::edge || size == 1) return std::clamp<std::int64_t>(index, 0, size - 1);
  if (mode == PadMode::wrap) return (index % size + size) % size;
  const std::int64_t phase = std::abs(index) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

void evaluate_pad(const Node& node, Inputs inputs, Outputs outputs) {
  const Integers pads = pads_of_all_axes(inputs);
  const PadMode mode = pad_mode(node);
  Tensor x = *inputs[0];
  if (mode == PadMode::constant) {
    const Tensor* value = optional_input(inputs, 2);
    return pad_with_value(x, pads, value ? *value : Tensor(x.element(), {}), outputs[0]);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (pads[axis] == 0 && pads[x.rank() + axis] == 0) continue;
    Shape shape = x.shape();
    Integers indices = first_integers(outputs[0].shape()[axis]);
    // Negative pads cut first, and the mode repeats what is left.
    const std::int64_t cut = std::max<std::int64_t>(-pads[axis], 0);
    const std::int64_t kept = shape[axis] - cut + std::min<std::int64_t>(pads[x.rank() + axis], 0);
    if (kept < 1) fail("its pads leave no edge to repeat");
    for (std::int64_t& index : indices) index = cut + padded_index(mode, index - pads[axis] - cut, kept);
    shape[axis] = indices.size();
    Tensor padded(x.element(), shape);
    take_slices(x, axis, indices, padded);
    x = padded;
  }
  convert(x, outputs[0]);
}

constexpr Operator kIndexingOperators[] = {
    {"Gather", infer_gather, evaluate_gather, 2},
    {"GatherElements", infer_gather_elements, evaluate_gather_elements, 2},
    {"GatherND", infer_gather_nd, evaluate_gather_nd, 2},
    {"Pad", infer_pad, evaluate_pad, 2},
    {"ScatterElements", infer_scatter_elements, evaluate_scatter_elements, 3},
    {"ScatterND", infer_scatter_nd, evaluate_scatter_nd, 3},
};

}  // namespace

std::span<const Operator> indexing_operators() { return kIndexingOperators; }

}  // namespace spotter::engine
