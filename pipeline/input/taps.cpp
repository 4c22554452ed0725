#include "pipeline/input/taps.h"

#include <algorithm>
#include <climits>
#include <cmath>

namespace spotter::pipeline {
namespace {

// The stretch of the source that an output averages. Bilinear is the average over one pixel's width.
std::pair<double, double> footprint(const Axis& axis, int output) {
  const double scale = static_cast<double>(axis.length) / axis.outputs;
  if (axis.filter == Filter::area) return {output * scale, (output + 1) * scale};
  const double first = std::clamp((output + 0.5) * scale - 0.5, 0.0, axis.length - 1.0);
  return {first, first + 1};
}

using BlockTaps = std::array<std::span<const Tap>, kBlockOutputs>;

// Moves into one block of a group the taps that the leftmost useful window reaches, two for each output.
void fill_block(BlockTaps& waiting, const RowLayout& row, TapGroup& group, int block) {
  int leftmost = INT_MAX;
  for (const auto& taps : waiting) {
    if (!taps.empty()) leftmost = std::min(leftmost, taps.front().sample * row.step);
  }
  const int window = std::min(leftmost, std::max(row.bytes - kWindowBytes, 0));
  group.window[block] = window;
  for (int slot = 0; slot < 2 * kBlockOutputs; ++slot) {
    auto& taps = waiting[slot / 2];
    if (taps.empty()) continue;
    const int byte = taps.front().sample * row.step - window;
    if (byte + row.sample_bytes > kWindowBytes) continue;
    const int lane = block * 2 * kBlockOutputs + slot;
    for (int part = 0; part < row.sample_bytes; ++part) group.pick[2 * lane + part] = byte + part;
    group.weight[lane] = static_cast<std::int16_t>(taps.front().weight);
    taps = taps.subspan(1);
  }
}

}  // namespace

Taps::Taps(const Axis& axis) {
  for (int output = 0; output < axis.outputs; ++output) {
    const auto [from, to] = footprint(axis, output);
    // Rounding the running sum, and not each weight, keeps a flat picture exactly flat.
    int given = 0;
    for (int pixel = static_cast<int>(from); given < kWeightOne; ++pixel) {
      const int due =
          static_cast<int>(std::lround(kWeightOne * std::min((pixel + 1 - from) / (to - from), 1.0)));
      add(axis, pixel, due - given);
      given = due;
    }
    if (axis.flipped) std::reverse(taps_.begin() + starts_.back(), taps_.end());
    starts_.push_back(static_cast<int>(taps_.size()));
  }
}

// Pixels that share a chroma sample all take its value, as in OpenCV's and FFmpeg's conversions.
void Taps::add(const Axis& axis, int pixel, int weight) {
  if (weight == 0) return;
  const int upright = axis.start + pixel;
  const int sample = (axis.flipped ? axis.stored_length - 1 - upright : upright) >> axis.shrink;
  if (std::ssize(taps_) > starts_.back() && taps_.back().sample == sample) {
    taps_.back().weight += weight;
  } else {
    taps_.push_back({sample, weight});
  }
}

std::vector<TapGroup> lay_out_sweeps(const Taps& taps, const RowLayout& row) {
  const size_t groups = groups_for(taps.outputs());
  TapGroup idle{};
  idle.pick.fill(TapGroup::kZero);
  std::vector<TapGroup> sweeps;
  for (int first = 0; first < taps.outputs(); first += kBlockOutputs) {
    BlockTaps waiting;
    for (int i = 0; i < std::min(kBlockOutputs, taps.outputs() - first); ++i) waiting[i] = taps.of(first + i);
    for (size_t sweep = 0; !std::ranges::all_of(waiting, &std::span<const Tap>::empty); ++sweep) {
      if (sweeps.size() == sweep * groups) sweeps.resize((sweep + 1) * groups, idle);
      fill_block(waiting, row, sweeps[sweep * groups + first / kGroupOutputs],
                 first % kGroupOutputs / kBlockOutputs);
    }
  }
  return sweeps;
}

}  // namespace spotter::pipeline
