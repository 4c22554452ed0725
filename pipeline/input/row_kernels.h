#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// The resampler's two inner loops.
namespace spotter::pipeline {

inline constexpr int kWeightOne = 1 << 14;
inline constexpr int kWindowBytes = 16;
inline constexpr int kBlockOutputs = 4;
inline constexpr int kGroupOutputs = 16;

// Two taps for each of 16 neighbouring outputs. Each block of four outputs reads one 16-byte window of the
// row, and a byte shuffle spreads its samples over 16-bit lanes. Whatever differs between planar and
// packed, 8 and 16 bits, plain and mirrored is in these tables, and no gather instruction is needed.
struct alignas(64) TapGroup {
  static constexpr std::uint8_t kZero = 0x80;

  std::array<std::uint8_t, kGroupOutputs * 4> pick;  // a byte of the block's window, or kZero
  std::array<std::int16_t, kGroupOutputs * 2> weight;
  std::array<std::int32_t, kGroupOutputs / kBlockOutputs> window;  // bytes from the start of the row
};

// One sweep along one row of one component.
struct RowSweep {
  const std::uint8_t* row = nullptr;
  std::span<const TapGroup> groups;
  int drop_bits = 0;  // shifted out of each sample, which must fit a signed 16-bit lane
  float gain = 0;
  bool first = false;  // sets the line; later sweeps add to it
};

// `line` has kGroupOutputs values for each group.
void sweep_row(const RowSweep& sweep, float* line);

// output[o] = offset[o] + the sum of weight[o][i] * input[i]
struct ColourMix {
  int inputs = 0;
  int outputs = 0;
  std::array<std::array<float, 3>, 3> weight{};
  std::array<float, 3> offset{};
};

// `lines` holds one line of `count` values for each input; `count` is a multiple of kGroupOutputs. Writes
// `count` interleaved pixels, rounded and clamped.
void mix_row(const ColourMix& mix, const float* lines, size_t count, std::uint8_t* pixels);

}  // namespace spotter::pipeline
