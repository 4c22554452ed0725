#include "engine/ops/support.h"

#include <fmt/format.h>

#include <cstring>
#include <numeric>

namespace spotter::engine {
namespace {

// Calls `work` with a value of an unsigned type of `size` bytes.
template <typename Work>
void with_bits(size_t size, Work work) {
  if (size == 1) return work(std::uint8_t{});
  if (size == 2) return work(std::uint16_t{});
  if (size == 4) return work(std::uint32_t{});
  work(std::uint64_t{});
}

Shape zero_point_shape(const Tensor& values, const Tensor& zero_point, int axis) {
  if (zero_point.count() == 1) return {};
  if (zero_point.rank() > 1) return zero_point.shape();
  Shape shape(values.rank() - axis, 1);
  shape[0] = zero_point.count();
  return shape;
}

}  // namespace

const Tensor* optional_input(Inputs inputs, size_t index) {
  return index < inputs.size() ? inputs[index] : nullptr;
}

const Tensor& constant_input(Inputs inputs, size_t index, std::string_view role) {
  const Tensor* tensor = optional_input(inputs, index);
  if (!tensor) fail("its input '{}' is missing", role);
  if (!tensor->has_data()) {
    fail(
        "its input '{}' depends on the picture, and every shape must be known at load; export the model with "
        "fixed shapes and without post-processing",
        role);
  }
  return *tensor;
}

void require_type(const Tensor* tensor, DataType type) {
  if (tensor && tensor->element() != type) {
    fail("an input is {} where {} is needed", to_string(tensor->element()), to_string(type));
  }
}

void require_count(const Tensor* tensor, std::int64_t count, std::string_view role) {
  if (tensor && tensor->count() != count)
    fail("its {} has {} values and must have {}", role, tensor->count(), count);
}

void require_floats(Inputs inputs) {
  for (const Tensor* input : inputs) require_type(input, DataType::f32);
}

void require_rank(const Tensor& tensor, int least) {
  if (tensor.rank() < least)
    fail("an input of shape {} needs {} dimensions or more", to_string(tensor.shape()), least);
}

int resolve_axis(std::int64_t axis, size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail("there is no axis {} among {} dimensions", axis, rank);
  return axis < 0 ? axis + count : axis;
}

Integers resolve_axes(Integers axes, size_t rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    axis = resolve_axis(axis, rank);
    if (seen[axis]) fail("axis {} is listed twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Integers first_integers(size_t count) {
  Integers values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

int choice(const Node& node, std::string_view attribute, std::initializer_list<std::string_view> choices) {
  if (!node.has(attribute)) return 0;
  const std::string value = node.text(attribute, "");
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end())
    fail("{} is '{}' and must be one of {}", attribute, value, fmt::join(choices, ", "));
  return found - choices.begin();
}

AroundAxis::AroundAxis(const Shape& shape, int axis)
    : outer(element_count(std::span(shape).first(axis))),
      size(shape[axis]),
      inner(element_count(std::span(shape).subspan(axis + 1))) {}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    std::int64_t& size = shape[a.size() - b.size() + i];
    if (size == 1) size = b[i];
    if (b[i] != 1 && b[i] != size) fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
  }
  return shape;
}

void require_broadcast(const Shape& from, const Shape& to) {
  if (broadcast_shape(from, to) != to)
    fail("the shape {} does not broadcast to {}", to_string(from), to_string(to));
}

Strides dense_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

Strides broadcast_strides(const Shape& from, const Shape& to) {
  Strides strides = dense_strides(from);
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

void for_each_row(const Shape& shape, std::initializer_list<Strides> strides,
                  const std::function<void(const Row&)>& visit) {
  if (element_count(shape) == 0) return;
  // Innermost first. A dimension joins the one inside it when every array runs on without a jump.
  std::vector<Row> loops;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    Row loop{.length = shape[axis]};
    bool joins = !loops.empty();
    for (size_t k = 0; k < strides.size(); ++k) {
      loop.step[k] = strides.begin()[k][axis];
      joins = joins && loop.step[k] == loops.back().step[k] * loops.back().length;
    }
    if (joins) {
      loops.back().length *= loop.length;
    } else {
      loops.push_back(loop);
    }
  }
  Row row = loops.empty() ? Row{} : loops[0];
  Integers position(loops.size());
  for (size_t level = 0; level == 0 || level < loops.size();) {
    visit(row);
    for (level = 1; level < loops.size(); ++level) {
      const Row& loop = loops[level];
      const bool wraps = ++position[level] == loop.length;
      for (size_t k = 0; k < row.start.size(); ++k)
        row.start[k] += loop.step[k] * (wraps ? 1 - loop.length : 1);
      if (!wraps) break;
      position[level] = 0;
    }
  }
}

void copy_elements(const Shape& shape, const Tensor& from, const Placement& source, Tensor& to,
                   const Placement& target) {
  assert(from.element() == to.element());
  with_bits(size_of(to.element()), [&]<typename Bits>(Bits) {
    for_each_row(shape, {source.strides, target.strides}, [&](const Row& row) {
      const Bits* in = reinterpret_cast<const Bits*>(from.data()) + source.offset + row.start[0];
      Bits* out = reinterpret_cast<Bits*>(to.data()) + target.offset + row.start[1];
      const auto [length, start, step] = row;
      if (step[0] == 1 && step[1] == 1) {
        std::memcpy(out, in, length * sizeof(Bits));
      } else {
        for (std::int64_t i = 0; i < length; ++i)
          std::memcpy(out + i * step[1], in + i * step[0], sizeof(Bits));
      }
    });
  });
}

void broadcast_into(const Tensor& from, Tensor& to) {
  copy_elements(to.shape(), from, {broadcast_strides(from.shape(), to.shape())}, to,
                {dense_strides(to.shape())});
}

void take_slices(const Tensor& from, int axis, const Integers& indices, Tensor& to) {
  const AroundAxis around(from.shape(), axis);
  const size_t bytes = around.inner * size_of(from.element());
  const auto take = [&](auto slice_bytes) {
    std::byte* out = to.data();
    for (std::int64_t block = 0; block < around.outer; ++block) {
      const std::byte* in = from.data() + block * around.size * slice_bytes;
      for (const std::int64_t index : indices) {
        std::memcpy(out, in + index * slice_bytes, slice_bytes);
        out += slice_bytes;
      }
    }
  };
  // With the size known, the copy of a single float is one move.
  if (bytes == sizeof(float)) return take(std::integral_constant<size_t, sizeof(float)>());
  take(bytes);
}

DataType working_type(DataType type) { return is_float(type) ? DataType::f32 : DataType::s64; }

Tensor working_tensor(const Tensor& output, DataType type) {
  return output.element() == type ? output : Tensor(type, output.shape());
}

void require_zero_point(const Tensor& values, const Tensor* zero_point, int axis) {
  if (values.element() != DataType::s8) require_type(&values, DataType::u8);
  require_type(zero_point, values.element());
  if (zero_point) require_broadcast(zero_point_shape(values, *zero_point, axis), values.shape());
}

Tensor subtract_zero_point(const Tensor& values, const Tensor* zero_point, int axis) {
  Tensor result = values.converted(DataType::u32);
  if (!zero_point) return result;
  const Tensor zeros = zero_point->converted(DataType::u32);
  const Shape& shape = values.shape();
  const Strides zero_strides = broadcast_strides(zero_point_shape(values, zeros, axis), shape);
  std::uint32_t* out = result.as<std::uint32_t>().data();
  const std::uint32_t* in = zeros.as<std::uint32_t>().data();
  for_each_row(shape, {dense_strides(shape), zero_strides}, [&](const Row& row) {
    add_scaled<std::uint32_t>(out + row.start[0], row.step[0], in + row.start[1], row.step[1], -1,
                              row.length);
  });
  return result;
}

}  // namespace spotter::engine
