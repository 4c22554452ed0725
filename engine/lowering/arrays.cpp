// Between views and strided arrays: an alias where the memory allows, and otherwise a copy.
#include <algorithm>

#include "engine/lowering/layers.h"
#include "engine/lowering/views.h"
#include "engine/plan/copy_step.h"

namespace spotter::engine {
namespace {

using Piece = CopyStep::Piece;

Piece piece_of(const Strided& from, const Strided& to) {
  const auto size = static_cast<std::int64_t>(size_of(to.element));
  std::vector<StridedCopy::Axis> axes;
  axes.reserve(to.layout.rank());
  for (int axis = 0; axis < to.layout.rank(); ++axis) {
    axes.push_back({to.layout.shape[axis], from.layout.strides[axis] * size, to.layout.strides[axis] * size});
  }
  return {from.buffer, from.offset, to.offset, {axes, size_of(to.element)}};
}

// Freezes the lane's buffer.
std::int64_t offset_of(Builder& builder, const Lane& lane) {
  Buffer& buffer = builder.plan.buffers[lane.source.buffer];
  buffer.frozen = true;
  return lane.y * buffer.row_bytes() + lane.x * buffer.pixel_bytes + lane.byte;
}

// A piece for each run of lanes that are evenly spaced on both sides. `form` and `to` describe one tensor.
void add_pieces(Builder& builder, const std::vector<Lane>& lanes, const Form& form, const Strided& to,
                std::vector<Piece>& pieces) {
  const auto size = static_cast<std::int64_t>(size_of(to.element));
  const std::int64_t pitch = form.pixel_pitch(to.layout.strides).value() * size;
  const auto targets = form.channel_offsets(to.layout.strides);
  const auto step_to = [&](size_t c) {
    return std::pair(offset_of(builder, lanes[c]) - offset_of(builder, lanes[c - 1]),
                     (targets[c] - targets[c - 1]) * size);
  };
  for (size_t first = 0, end = 1; first < lanes.size(); first = end++) {
    const Source& source = lanes[first].source;
    while (end < lanes.size() && lanes[end].source == source && step_to(end) == step_to(first + 1)) ++end;
    const auto [from_step, to_step] = end - first > 1 ? step_to(first + 1) : std::pair(size, size);
    const std::int64_t offset = offset_of(builder, lanes[first]);
    const Buffer& buffer = builder.buffer(source.buffer);
    const std::vector<StridedCopy::Axis> axes{
        {form.height, source.step_y * buffer.row_bytes(), form.width * pitch},
        {form.width, source.step_x * buffer.pixel_bytes, pitch},
        {static_cast<std::int64_t>(end - first), from_step, to_step}};
    pieces.push_back({source.buffer, offset, to.offset + targets[first] * size, {axes, size_of(to.element)}});
    if (source == Source{source.buffer} && buffer.parent < 0 && form.height == buffer.height &&
        form.width == buffer.width) {
      pieces.back().picture = {axes[0], axes[1], axes[2]};
    }
  }
}

// `flip` changes bytes between signed and stored.
void add_copy(Builder& builder, std::vector<Piece> pieces, const Strided& to, const std::string& reason,
              bool flip = false) {
  StepInfo info = builder.describe_step(reason.empty() ? builder.node().op : "Reorder", "strided_copy");
  if (!reason.empty()) info.output_shape = to.layout.shape;
  info.conversion_reason = reason;
  auto step = std::make_unique<CopyStep>();
  step->info = std::move(info);
  for (const Piece& piece : pieces) step->reads.push_back(piece.from);
  step->pieces = std::move(pieces);
  step->flips = flip;
  builder.add_step(std::move(step), {to.buffer});
}

// Lanes that hold the tensor's very elements, unless they are signed bytes, each at an address of its own.
View spelled_out(Builder& builder, View view, DataType element) {
  if (element == DataType::f32) {
    view = to_floats(builder, std::move(view), "the next step reads plain floats", true);
  } else {
    const int channels = view.form.channels;
    view = to_bytes(builder, std::move(view), std::vector(channels, 1.0F),
                    std::vector(channels, element == DataType::s8 ? 128.0F : 0.0F));
  }
  replace_lanes(
      view, [&](int c) { return view.lanes[c].source.shift_y + view.lanes[c].source.shift_x > 0; },
      [&](View part) { return copy_of(builder, std::move(part), ""); });
  return view;
}

std::optional<Strided> alias_of(Builder& builder, const View& view, DataType element) {
  const auto size = static_cast<std::int64_t>(size_of(element));
  const Form& form = view.form;
  const Source& source = view.lanes[0].source;
  const std::int64_t offset = offset_of(builder, view.lanes[0]);
  for (int c = 1; c < form.channels; ++c) {
    if (view.lanes[c].source != source || offset_of(builder, view.lanes[c]) != offset + c * size)
      return std::nullopt;
  }
  const Buffer& buffer = builder.buffer(source.buffer);
  const std::int64_t pitch = source.step_x * buffer.pixel_bytes / size;
  const bool even = form.height == 1 || source.step_y * buffer.row_bytes() == form.width * pitch * size;
  if (element == DataType::s8 || !even || (pitch != form.channels && !form.separable())) return std::nullopt;
  Strided array{source.buffer, offset, element, form.layout};
  for (int axis = 0; axis < form.layout.rank(); ++axis) {
    if (form.is_pixel_axis(axis))
      array.layout.strides[axis] = form.layout.strides[axis] / form.channels * pitch;
  }
  return array;
}

// The tensor's view, with a pending one stored first, or nothing for an array.
std::optional<View> stored_view(Builder& builder, const std::string& tensor) {
  if (const auto* pending = std::get_if<Pending>(&builder.value(tensor))) {
    builder.set(tensor, store(builder, *pending, DataType::f32));
  }
  const auto* view = std::get_if<View>(&builder.value(tensor));
  return view != nullptr ? std::optional(*view) : std::nullopt;
}

// The view's lanes as those of a tensor of `form`, to which it broadcasts.
std::optional<View> broadcast_view(const View& view, const Form& form) {
  Layout layout = view.form.layout.broadcast(form.layout.shape);
  const bool one_pixel = view.form.height * view.form.width == 1;
  const bool same_pixels = view.form.height == form.height && view.form.width == form.width;
  if (form.pixel_pitch(layout.strides) != (one_pixel ? 0 : view.form.channels) &&
      form.height * form.width > 1) {
    return std::nullopt;
  }
  if (!one_pixel && !same_pixels) return std::nullopt;
  View result{form};
  for (const std::int64_t c : form.channel_offsets(layout.strides)) {
    result.lanes.push_back(view.lanes[c]);
    if (!same_pixels) result.lanes.back().source = {view.lanes[c].source.buffer, 0, 0};
  }
  return result;
}

}  // namespace

std::optional<View> existing_view(Builder& builder, const std::string& tensor) {
  auto view = stored_view(builder, tensor);
  return view && view->form.separable() ? view : std::nullopt;
}

View in_axis_order(View view) {
  View ordered{view.form.with_channels(view.form.channel_shape())};
  for (const std::int64_t c : ordered.form.channel_offsets(view.form.layout.strides))
    ordered.lanes.push_back(view.lanes[c]);
  return ordered;
}

View view_in_form(Builder& builder, const Strided& array, const Form& form) {
  const int size = static_cast<int>(size_of(array.element));
  const bool is_signed = array.element == DataType::s8;
  Strided source = array;
  source.layout = array.layout.broadcast(form.layout.shape);
  auto pitch = form.pixel_pitch(source.layout.strides);
  const auto offsets = form.channel_offsets(source.layout.strides);
  if (pitch == 0) {
    // The same for every pixel.
    Form pixel{1, 1, form.channels, {form.channel_shape(), form.layout.strides}};
    for (int axis = 0; axis < form.layout.rank(); ++axis) {
      if (form.is_pixel_axis(axis)) pixel.layout.strides[axis] = 0;
    }
    View view = view_in_form(builder, array, pixel);
    for (Lane& lane : view.lanes) lane.source = {lane.source.buffer, 0, 0};
    return {form, view.lanes};
  }
  if (is_signed || !pitch || *pitch < form.channels || offsets != first_integers(form.channels)) {
    const Strided copy = builder.add_array(is_signed ? DataType::u8 : array.element, form.layout);
    const Piece piece = piece_of(source, copy);
    if (const Tensor known = builder.buffer(source.buffer).constant; known.has_data() && !is_signed) {
      Buffer& buffer = builder.plan.buffers[copy.buffer];
      buffer.constant = Tensor(copy.element, form.layout.shape);
      buffer.pinned = true;
      piece.copy.copy(known.data() + source.offset, buffer.constant.data(), 0, piece.copy.slabs());
    } else {
      add_copy(builder, {piece}, copy, "the next layer reads its channels side by side", is_signed);
    }
    source = copy;
    pitch = form.channels;
  }
  const Buffer& owner = builder.buffer(source.buffer);
  const int alias = builder.add_buffer({.element = source.element,
                                        .height = form.height,
                                        .width = form.width,
                                        .pixel_bytes = *pitch * size,
                                        .frozen = true,
                                        .parent = root_of(builder.plan.buffers, source.buffer),
                                        .parent_offset = owner.parent_offset + source.offset});
  View view{form};
  for (int c = 0; c < form.channels; ++c) {
    view.lanes.push_back({.source = {alias}, .byte = c * size, .offset = is_signed ? -128.0F : 0.0F});
  }
  return view;
}

View view_in_form(Builder& builder, const std::string& tensor, const Form& form) {
  if (const auto view = existing_view(builder, tensor)) {
    if (auto result = broadcast_view(*view, form)) return std::move(*result);
  }
  return view_in_form(builder, strided(builder, tensor), form);
}

View rows_view(Builder& builder, const std::string& tensor, int axis) {
  const auto view = existing_view(builder, tensor);
  if (view && !view->form.is_pixel_axis(axis) && view->form.layout.shape[axis] == view->form.channels)
    return *view;
  const Strided array = strided(builder, tensor);
  return view_in_form(builder, array, Form::rows(array.layout, axis));
}

const Layout& layout_of(Builder& builder, const std::string& tensor) {
  const Value& value = builder.value(tensor);
  if (const auto* array = std::get_if<Strided>(&value)) return array->layout;
  return (std::holds_alternative<View>(value) ? std::get<View>(value).form : std::get<Pending>(value).form)
      .layout;
}

Strided strided(Builder& builder, const std::string& tensor) {
  const auto stored = stored_view(builder, tensor);
  if (!stored) return std::get<Strided>(builder.value(tensor));
  const DataType element = builder.graph.type_of(tensor).element;
  const View view = spelled_out(builder, *stored, element);
  if (const auto alias = alias_of(builder, view, element)) return *alias;
  // The array that the form imagines.
  const Form image = Form::image(view.form.channels, view.form.height, view.form.width);
  Strided array = builder.add_array(element, image.layout);
  std::vector<Piece> pieces;
  add_pieces(builder, view.lanes, image, array, pieces);
  array.layout = view.form.layout;
  add_copy(builder, std::move(pieces), array, "the next step reads one array", element == DataType::s8);
  return array;
}

void copy_tensors(Builder& builder, const std::vector<std::pair<std::string, Strided>>& parts,
                  const std::string& reason) {
  std::vector<Piece> pieces;
  for (const auto& [tensor, to] : parts) {
    const auto view = existing_view(builder, tensor);
    if (view && to.element != DataType::s8 && view->form.pixel_pitch(to.layout.strides)) {
      add_pieces(builder, spelled_out(builder, *view, to.element).lanes, view->form, to, pieces);
    } else {
      pieces.push_back(piece_of(strided(builder, tensor), to));
    }
  }
  add_copy(builder, std::move(pieces), parts[0].second, reason);
}

Strided packed(Builder& builder, const std::string& tensor, const std::vector<int>& order,
               const std::string& reason) {
  const TensorType type = builder.graph.type_of(tensor);
  const Layout layout = Layout::packed(type.shape, order);
  if (type.bytes() == 0) return builder.add_constant(Tensor(type));
  if (layout_of(builder, tensor) == layout) {
    Strided array = strided(builder, tensor);
    if (array.layout == layout) return array;
  }
  Strided array = builder.add_array(type.element, layout);
  copy_tensors(builder, {{tensor, array}}, reason);
  return array;
}

Strided row_major(Builder& builder, const std::string& tensor, const std::string& reason) {
  const Integers axes = first_integers(builder.graph.type_of(tensor).shape.size());
  return packed(builder, tensor, {axes.begin(), axes.end()}, reason);
}

}  // namespace spotter::engine
