// Changing what a view's lanes are stored as.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <set>

#include "engine/lowering/layers.h"
#include "engine/lowering/views.h"

namespace spotter::engine {
namespace {

bool is_byte(const Builder& builder, const Lane& lane) {
  return builder.buffer(lane).element == DataType::u8;
}

// Has the layer that wrote `buffer` store the values that the lanes stand for, and points them there.
void store_at_origin(Builder& builder, int buffer, const std::vector<Lane*>& lanes, DataType element) {
  const auto origin = builder.origins.find(buffer);
  if (origin == builder.origins.end()) return;
  Pending pending = origin->second;
  const Arrangement& arrangement = pending.layer->arrangement;
  const int size = static_cast<int>(size_of(builder.buffer(buffer).element));
  std::vector<int> channel_at(arrangement.pixel_lanes);
  for (int c = 0; c < pending.form.channels; ++c) channel_at[arrangement.lanes[c]] = c;
  // Unused channels get a range that no clamp can be in the way of.
  std::vector<float> by(pending.form.channels, lanes[0]->scale);
  std::vector<float> plus(pending.form.channels, lanes[0]->offset);
  std::set<int> taken;
  for (const Lane* lane : lanes) {
    const int c = channel_at[lane->byte / size];
    if (!taken.insert(c).second && (by[c] != lane->scale || plus[c] != lane->offset)) return;
    by[c] = lane->scale;
    plus[c] = lane->offset;
  }
  if (size == 1) pending.activate({Activation::Kind::byte});
  pending.rescale(by, plus);
  const int stored = store(builder, std::move(pending), element).lanes[0].source.buffer;
  for (Lane* lane : lanes) {
    lane->source.buffer = stored;
    *lane = {lane->source, lane->y, lane->x, lane->byte / size * static_cast<int>(size_of(element))};
  }
}

// What margins a lane's padding needs, if it lies outside its buffer at all.
std::optional<Margins> margins_for(const Buffer& buffer, const Lane& lane, const Form& form,
                                   const Margins& pads) {
  const auto along = [](int first, int step, int count, int size, int before, int after) {
    const bool outside = (before == 0 || first < step) && (after == 0 || first + count * step >= size);
    return outside ? std::optional(
                         std::pair(before * step - first, first + (count - 1 + after) * step - size + 1))
                   : std::nullopt;
  };
  const auto ys = along(lane.y, lane.source.step_y, form.height, buffer.height, pads.top, pads.bottom);
  const auto xs = along(lane.x, lane.source.step_x, form.width, buffer.width, pads.left, pads.right);
  if (!ys || !xs) return std::nullopt;
  const Margins& old = buffer.margins;
  const Margins grown{std::max(old.top, ys->first), std::max(old.left, xs->first),
                      std::max(old.bottom, ys->second), std::max(old.right, xs->second)};
  return buffer.frozen && grown != old ? std::nullopt : std::optional(grown);
}

}  // namespace

bool holds_bytes(const Builder& builder, const View& view) {
  return std::ranges::all_of(view.lanes, [&](const Lane& lane) { return is_byte(builder, lane); });
}

void replace_lanes(View& view, const std::function<bool(int)>& pick, const std::function<View(View)>& make) {
  std::vector<int> picked;
  View part;
  for (int c = 0; c < view.form.channels; ++c) {
    if (!pick(c)) continue;
    picked.push_back(c);
    part.lanes.push_back(view.lanes[c]);
  }
  if (picked.empty()) return;
  part.form = picked.size() == view.lanes.size()
                  ? view.form
                  : Form::image(std::ssize(picked), view.form.height, view.form.width);
  part = make(std::move(part));
  for (size_t i = 0; i < picked.size(); ++i) view.lanes[picked[i]] = part.lanes[i];
}

View to_floats(Builder& builder, View view, const std::string& reason, bool plain) {
  const auto convert = [&](const View& part) {
    return store(builder, identity_layer(builder, part), DataType::f32, reason);
  };
  // Slices of a picture's few channels, as in YOLOX's focus, would each take a whole column.
  const int first = view.lanes[0].source.buffer;
  if (const Buffer thin = builder.buffer(first);
      thin.element == DataType::u8 && thin.pixel_bytes <= 4 && view.form.channels > thin.pixel_bytes) {
    View whole{Form::image(thin.pixel_bytes, thin.height, thin.width)};
    for (int byte = 0; byte < thin.pixel_bytes; ++byte)
      whole.lanes.push_back({.source = {first}, .byte = byte});
    whole = convert(whole);
    for (Lane& lane : view.lanes) {
      if (lane.source.buffer != first) continue;
      lane.source.buffer = whole.lanes[lane.byte].source.buffer;
      lane.byte = whole.lanes[lane.byte].byte;
    }
  }
  replace_lanes(
      view, [&](int c) { return is_byte(builder, view.lanes[c]); }, convert);
  replace_lanes(
      view, [&](int c) { return plain && (view.lanes[c].scale != 1 || view.lanes[c].offset != 0); }, convert);
  return view;
}

bool to_halves(Builder& builder, View& view) {
  std::map<int, std::vector<Lane*>> by_buffer;
  for (Lane& lane : view.lanes) {
    if (builder.buffer(lane).pixel_bytes < 4 * kLanes && builder.buffer(lane).pixel_bytes % 8 != 0)
      return false;
    by_buffer[lane.source.buffer].push_back(&lane);
  }
  for (const auto& [buffer, lanes] : by_buffer) store_at_origin(builder, buffer, lanes, DataType::bf16);
  replace_lanes(
      view, [&](int c) { return builder.buffer(view.lanes[c]).element == DataType::f32; },
      [&](const View& part) {
        return store(builder, identity_layer(builder, part), DataType::bf16,
                     "the next layer computes in bf16");
      });
  return true;
}

View of_one_type(Builder& builder, View view) {
  return holds_bytes(builder, view) ? view
                                    : to_floats(builder, std::move(view), "the other channels are floats");
}

View to_bytes(Builder& builder, View view, const std::vector<float>& by, const std::vector<float>& plus) {
  const auto is_done = [&](const Lane& lane) {
    return is_byte(builder, lane) && std::abs(lane.offset) < 0.499F &&
           std::abs(255 * lane.scale + lane.offset - 255) < 0.499F;
  };
  std::map<int, std::vector<Lane*>> undone;
  for (int c = 0; c < view.form.channels; ++c) {
    view.lanes[c].rescale(by[c], plus[c]);
    if (!is_done(view.lanes[c])) undone[view.lanes[c].source.buffer].push_back(&view.lanes[c]);
  }
  for (const auto& [buffer, lanes] : undone) store_at_origin(builder, buffer, lanes, DataType::u8);
  for (const bool bytes : {true, false}) {
    replace_lanes(
        view, [&](int c) { return is_byte(builder, view.lanes[c]) == bytes && !is_done(view.lanes[c]); },
        [&](const View& part) {
          return store(builder, identity_layer(builder, part), DataType::u8,
                       bytes ? "the model asks for other steps than the bytes have"
                             : "the floats come from no layer that could round them");
        });
  }
  for (Lane& lane : view.lanes) lane = {lane.source, lane.y, lane.x, lane.byte};
  return view;
}

std::optional<float> stored_zero(const Builder& builder, const Lane& lane) {
  if (lane.offset == 0) return 0;
  const float zero = -lane.offset / lane.scale;
  if (!is_byte(builder, lane)) return std::isfinite(zero) ? std::optional(zero) : std::nullopt;
  const float whole = std::rint(zero);
  return whole >= 0 && whole <= 255 && std::abs(zero - whole) < 1e-3F ? std::optional(whole) : std::nullopt;
}

View pad(Builder& builder, View view, const Window2d& window, Fill fill, std::vector<Padding>& paddings) {
  const bool padded = window.pads != Margins();
  const bool pointwise =
      !padded && window.height * window.width == 1 && window.stride_y == 1 && window.stride_x == 1;
  // Bits are padded with their lower value, and bf16 only ever with zero.
  const auto value_of = [&](const Lane& lane) {
    if (builder.buffer(lane).element == DataType::boolean) return 0.0F;
    if (fill == Fill::zero) return stored_zero(builder, lane).value_or(0);
    return is_byte(builder, lane) ? 0 : -std::numeric_limits<float>::infinity();
  };

  std::set<int> unfit;
  std::map<std::pair<int, int>, float> values;
  for (const Lane& lane : view.lanes) {
    const int buffer = lane.source.buffer;
    if (!pointwise && lane.source.shift_y + lane.source.shift_x > 0) unfit.insert(buffer);
    if (!padded) continue;
    const bool agreed =
        values.try_emplace({buffer, lane.byte}, value_of(lane)).first->second == value_of(lane);
    if (!agreed || !margins_for(builder.buffer(lane), lane, view.form, window.pads)) unfit.insert(buffer);
  }
  replace_lanes(
      view, [&](int c) { return unfit.contains(view.lanes[c].source.buffer); },
      [&](View part) {
        return copy_of(builder, std::move(part), "the input has no room around it for the padding");
      });
  if (!padded) return view;

  for (const Lane& lane : view.lanes) {
    Buffer& buffer = builder.plan.buffers[lane.source.buffer];
    buffer.margins = margins_for(buffer, lane, view.form, window.pads).value();
    auto padding = std::ranges::find(paddings, lane.source.buffer, &Padding::buffer);
    if (padding == paddings.end()) {
      padding = paddings.insert(padding, {lane.source.buffer, std::vector<std::byte>(buffer.pixel_bytes)});
    }
    const float value = value_of(lane);
    if (is_byte(builder, lane)) {
      padding->pattern[lane.byte] = static_cast<std::byte>(static_cast<int>(value));
    } else if (value != 0) {
      std::memcpy(&padding->pattern[lane.byte], &value, sizeof value);
    }
  }
  return view;
}

}  // namespace spotter::engine
