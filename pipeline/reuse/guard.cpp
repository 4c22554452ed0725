#include "pipeline/reuse/guard.h"

#include <algorithm>
#include <cmath>

namespace spotter::pipeline {
namespace {

using engine::Region;

constexpr int kBlock = engine::HeldRun::kBlock;
constexpr int kQuietFrames = 30;
constexpr int kNoveltyFrames = 4;
constexpr float kDriftLevels = 2.5f;
constexpr int kFramesBeforeRestart = 1 << 30;

Region grown(const Region& region, int by) {
  return {region.left - by, region.top - by, region.right + by, region.bottom + by};
}

// Two rows stand for the block.
float block_level(const engine::PixelBuffer& input, int x, int y) {
  const int bytes = std::min(kBlock, input.width - x * kBlock) * input.channels;
  int sum = 0;
  for (const int row : {kBlock / 4, kBlock * 3 / 4}) {
    const std::uint8_t* first = input.data + std::min(y * kBlock + row, input.height - 1) * input.row_stride +
                                x * kBlock * input.channels;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < bytes; ++i) sum += first[i];
  }
  return static_cast<float>(sum) / static_cast<float>(2 * bytes);
}

Region block_at(int x, int y) { return {x * kBlock, y * kBlock, (x + 1) * kBlock, (y + 1) * kBlock}; }

bool is_covered(const Region& part, std::span<const Region> regions) {
  return std::ranges::any_of(regions, [&](const Region& whole) {
    return whole.left <= part.left && whole.top <= part.top && whole.right >= part.right &&
           whole.bottom >= part.bottom;
  });
}

}  // namespace

Guard::Guard(int width, int height)
    : width_(width),
      height_(height),
      columns_((width + kBlock - 1) / kBlock),
      rows_((height + kBlock - 1) / kBlock),
      last_moved_(columns_ * rows_, -kQuietFrames),
      levels_(columns_ * rows_),
      drifts_(columns_) {}

bool Guard::was_quiet_around(int x, int y) const {
  for (int row = std::max(y - 1, 0); row <= std::min(y + 1, rows_ - 1); ++row) {
    for (int column = std::max(x - 1, 0); column <= std::min(x + 1, columns_ - 1); ++column) {
      const int last = last_moved_[row * columns_ + column];
      if (last < frame_ && frame_ - last < kQuietFrames) return false;
    }
  }
  return true;
}

double Guard::watch_motion(engine::Mask& moved) {
  if (++frame_ == kFramesBeforeRestart) *this = Guard(width_, height_);
  std::erase_if(novelties_, [&](const Novelty& novelty) { return novelty.until <= frame_; });
  int count = 0;
  for (const bool judging : {true, false}) {
    for (int y = 0; y < rows_; ++y) {
      engine::Mask::for_each_stretch(moved.row(y), [&](int first, int length) {
        for (int x = first; x < first + length; ++x) {
          if (!judging) {
            last_moved_[y * columns_ + x] = frame_;
            ++count;
          } else if (was_quiet_around(x, y)) {
            novelties_.push_back({grown(block_at(x, y), kBlock), frame_ + kNoveltyFrames});
          }
        }
      });
    }
  }
  regions_ = doubtful_;
  for (const Novelty& novelty : novelties_) regions_.push_back(novelty.region);
  return static_cast<double>(count) / (columns_ * rows_);
}

void Guard::watch_drift(const engine::PixelBuffer& input) {
  for (int y = 0; y < rows_; ++y) {
    const std::span known(&levels_[y * columns_], columns_);
    for (int x = 0; x < columns_; ++x) drifts_[x] = block_level(input, x, y) - known[x];
    // What most of the row does is the camera's exposure.
    ranked_ = drifts_;
    std::nth_element(ranked_.begin(), ranked_.begin() + columns_ / 2, ranked_.end());
    const float exposure = ranked_[columns_ / 2];
    for (int x = 0; x < columns_; ++x) {
      const bool drifted = std::abs(drifts_[x] - exposure) > kDriftLevels;
      known[x] += drifted ? drifts_[x] : exposure;
      if (drifted && was_quiet_around(x, y)) regions_.push_back(grown(block_at(x, y), kBlock));
    }
  }
}

Region Guard::region_of(const Label& label) const {
  const Box box = label.box.value_or(Box{0, 0, static_cast<float>(width_), static_cast<float>(height_)});
  const auto within = [](float value, int size) {
    return static_cast<int>(std::fmin(std::fmax(value, 0), size));
  };
  return {within(box.x, width_), within(box.y, height_), within(box.x + box.width, width_),
          within(box.y + box.height, height_)};
}

bool Guard::watch_candidates(std::span<const Label> candidates, const Selection& strong) {
  const bool surprised = std::ranges::any_of(candidates, [&](const Label& label) {
    return label.confidence >= strong.threshold(label.class_index) &&
           !is_covered(grown(region_of(label), -kBlock), near_);
  });
  near_.clear();
  for (const Label& label : candidates) near_.push_back(grown(region_of(label), kBlock));
  return surprised;
}

bool Guard::watch_scores(std::span<const Label> candidates, const Selection& published, float doubt) {
  doubtful_.clear();
  const size_t known = regions_.size();
  for (const Label& label : candidates) {
    if (std::abs(label.confidence - published.threshold(label.class_index)) > doubt) continue;
    const Region region = region_of(label);
    doubtful_.push_back(grown(region, kBlock));
    if (!is_covered(region, regions_)) regions_.push_back(doubtful_.back());
  }
  return regions_.size() > known;
}

}  // namespace spotter::pipeline
