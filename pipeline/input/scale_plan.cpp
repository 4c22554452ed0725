#include "pipeline/input/scale_plan.h"

#include <algorithm>
#include <cstring>

namespace spotter::pipeline {
namespace {

// `along_rows` picks the axis of the stored picture.
Axis stored_axis(const FrameFormat& format, const Transform& transform, int component, bool along_rows) {
  const bool upright_x = along_rows != format.orientation.transpose;
  return {.start = upright_x ? transform.source.x : transform.source.y,
          .length = upright_x ? transform.source.width : transform.source.height,
          .outputs = upright_x ? transform.target.width : transform.target.height,
          .stored_length = along_rows ? format.stored.width : format.stored.height,
          .flipped = along_rows ? format.orientation.flip_x : format.orientation.flip_y,
          .shrink = along_rows ? format.layout[component].shrink_x : format.layout[component].shrink_y,
          .filter = transform.filter};
}

}  // namespace

ComponentScaler::ComponentScaler(const FrameFormat& format, const Transform& transform, int component)
    : rows_(stored_axis(format, transform, component, false)),
      layout_{format.layout[component].step, format.sample_bytes()} {
  layout_.bytes = (format.component_size(component).width - 1) * layout_.step + layout_.sample_bytes;
  const Taps columns(stored_axis(format, transform, component, true));
  groups_ = groups_for(columns.outputs());
  sweeps_ = lay_out_sweeps(columns, layout_);
  const int lost_bits = std::max(format.bits - 15, 0);
  drop_bits_ = format.shift + lost_bits;
  unit_ = static_cast<float>(1 << lost_bits) / kWeightOne / kWeightOne;
}

void ComponentScaler::scale_line(const Component& component, int line, float* values) const {
  RowSweep sweep{.drop_bits = drop_bits_, .first = true};
  std::array<std::uint8_t, kWindowBytes> short_row{};
  for (const Tap& tap : rows_.of(line)) {
    sweep.row = component.data + tap.sample * component.row_stride;
    if (layout_.bytes < kWindowBytes) {
      std::memcpy(short_row.data(), sweep.row, layout_.bytes);
      sweep.row = short_row.data();
    }
    sweep.gain = unit_ * static_cast<float>(tap.weight);
    for (size_t first = 0; first < sweeps_.size(); first += groups_) {
      sweep.groups = std::span(sweeps_).subspan(first, groups_);
      sweep_row(sweep, values);
      sweep.first = false;
    }
  }
}

ScalePlan::ScalePlan(const FrameFormat& format, const Transform& transform)
    : format(format), transform(transform) {
  for (int c = 0; c < format.components(); ++c) components.emplace_back(format, transform, c);
}

}  // namespace spotter::pipeline
