#include "pipeline/source/group_skipper.h"

#include <algorithm>
#include <array>
#include <utility>

namespace spotter::pipeline {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr int kSteadyGroupsNeeded = 2;

// Gives the first byte of the next unit, and moves on.
std::optional<std::uint8_t> next_unit_header(Bytes& rest, bool start_codes) {
  if (start_codes) {
    constexpr std::array<std::uint8_t, 3> kStartCode{0, 0, 1};
    const size_t header = std::search(rest.begin(), rest.end(), kStartCode.begin(), kStartCode.end()) -
                          rest.begin() + kStartCode.size();
    if (header >= rest.size()) return std::nullopt;
    rest = rest.subspan(header);
    return rest[0];
  }
  if (rest.size() < 5) return std::nullopt;
  const size_t length = size_t{rest[0]} << 24 | rest[1] << 16 | rest[2] << 8 | rest[3];
  return std::exchange(rest, rest.subspan(std::min(4 + length, rest.size())))[4];
}

}  // namespace

// The first slice decides: it is of an IDR picture, or in H.265 of any random access point.
bool starts_group(Bytes picture, NalFormat format) {
  while (const auto header = next_unit_header(picture, format.start_codes)) {
    const int type = format.h265 ? *header >> 1 & 63 : *header & 31;
    if (format.h265 && type < 32) return type >= 16 && type <= 21;
    if (!format.h265 && type >= 1 && type <= 5) return type == 5;
  }
  return false;
}

bool GroupSkipper::skips(std::int64_t pts_ns, bool is_key) {
  if (is_key) {
    if (const auto last_ns = std::exchange(key_ns_, pts_ns)) {
      const std::int64_t group_ns = pts_ns - *last_ns;
      const bool steady = std::abs(group_ns - longest_group_ns_) <= longest_group_ns_ / 10;
      steady_groups_ = steady ? steady_groups_ + 1 : group_ns > longest_group_ns_;
      longest_group_ns_ = std::max(longest_group_ns_, group_ns);
    }
    skipping_ = false;
  } else if (key_ns_ && steady_groups_ >= kSteadyGroupsNeeded && !in_decoder_ns_) {
    // A decoder that holds a picture back, as for B-frames, needs those that follow to let go of it.
    const std::int64_t next_key_ns = *key_ns_ + longest_group_ns_;
    const bool keys_suffice = longest_group_ns_ <= period_ns_ + period_ns_ / 10;
    skipping_ |= pts_ns < next_key_ns && (keys_suffice || wanted_ns_ >= next_key_ns - period_ns_ / 2);
  }
  if (!skipping_) in_decoder_ns_ = std::max(pts_ns, in_decoder_ns_.value_or(pts_ns));
  return skipping_;
}

void GroupSkipper::decoded(std::int64_t pts_ns, std::int64_t wait_ns) {
  if (in_decoder_ns_ == pts_ns) in_decoder_ns_.reset();
  wanted_ns_ = pts_ns + wait_ns;
}

}  // namespace spotter::pipeline
