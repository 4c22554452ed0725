#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace spotter::pipeline {

// How the pictures of an H.264 or H.265 stream are packed.
struct NalFormat {
  bool h265 = false;
  bool start_codes = false;  // otherwise each unit follows its length, in four bytes
};

// Whether nothing from this picture on refers to an earlier one. A parser also calls the start of a gradual
// refresh a key frame, and that cannot be decoded alone.
bool starts_group(std::span<const std::uint8_t> picture, NalFormat format);

// With max_fps, spares the decoder the rest of a group of pictures once none of it will be wanted. It acts
// only where key frames come at a steady pace, as a camera's do. Times are the pictures' own.
class GroupSkipper {
 public:
  explicit GroupSkipper(std::int64_t period_ns) : period_ns_(period_ns) {}

  // For each picture on its way to the decoder.
  bool skips(std::int64_t pts_ns, bool is_key);
  // For each that comes out. No frame is wanted for `wait_ns` after it.
  void decoded(std::int64_t pts_ns, std::int64_t wait_ns);

 private:
  std::int64_t period_ns_;
  std::optional<std::int64_t> key_ns_;
  std::int64_t longest_group_ns_ = 0;
  int steady_groups_ = 0;  // in a row, about as long as the longest
  std::optional<std::int64_t> in_decoder_ns_;
  std::int64_t wanted_ns_ = 0;
  bool skipping_ = false;
};

}  // namespace spotter::pipeline
