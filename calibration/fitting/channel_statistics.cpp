#include "calibration/fitting/channel_statistics.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "common/error.h"

namespace spotter::calibration {
namespace {

// Least error clips about one value in 100,000, so the tail that matters is short.
constexpr size_t kTailLength = 128;
constexpr size_t kSampleRows = 512;
// A frame offers the extremes of this many interleaved sets of places. With a prime, the neighbours of
// a peak fall into different sets whatever the width.
constexpr size_t kPlaceSets = 61;

using Values = Eigen::Map<Eigen::ArrayXf>;
using ConstValues = Eigen::Map<const Eigen::ArrayXf>;

void find_extremes(std::span<const float> values, size_t channels, ChannelStatistics::Digest& digest) {
  const size_t stretch = std::min(values.size(), kPlaceSets * channels);
  digest.highs.assign(values.begin(), values.begin() + stretch);
  digest.lows = digest.highs;
  for (size_t start = stretch; start < values.size(); start += stretch) {
    const auto length = static_cast<Eigen::Index>(std::min(stretch, values.size() - start));
    const ConstValues next(&values[start], length);
    Values highs(digest.highs.data(), length);
    Values lows(digest.lows.data(), length);
    highs = highs.max(next);
    lows = lows.min(next);
  }
}

void find_percentiles(std::span<const float> values, size_t channels, double percentile,
                      ChannelStatistics::Digest& digest) {
  std::vector<float> column(values.size() / channels);
  const auto beyond = static_cast<size_t>(column.size() * (1 - percentile / 100));
  const auto ranked = [&](auto order) {
    std::ranges::nth_element(column, column.begin() + beyond, order);
    return column[beyond];
  };
  digest.highs.resize(channels);
  digest.lows.resize(channels);
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t place = 0; place < column.size(); ++place) column[place] = values[place * channels + channel];
    digest.highs[channel] = ranked(std::greater());
    digest.lows[channel] = ranked(std::less());
  }
}

}  // namespace

ChannelStatistics::Tails::Tails(size_t channels)
    : values_(channels * 2 * kTailLength), counts_(channels, kTailLength), entry_levels_(channels) {}

void ChannelStatistics::Tails::offer(const std::vector<float>& rows, float sign) {
  const size_t channels = counts_.size();
  for (size_t start = 0; start < rows.size(); start += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = sign * rows[start + channel];
      if (value <= entry_levels_[channel]) continue;
      if (!std::isfinite(value))
        fail("it holds {}, so the float model is broken or its input is wrong", value);
      float* own = &values_[channel * 2 * kTailLength];
      own[counts_[channel]++] = value;
      if (counts_[channel] < 2 * kTailLength) continue;
      std::nth_element(own, own + kTailLength - 1, own + 2 * kTailLength, std::greater());
      entry_levels_[channel] = own[kTailLength - 1];
      counts_[channel] = kTailLength;
    }
  }
}

std::vector<float> ChannelStatistics::Tails::falling(size_t channel) const {
  const float* own = &values_[channel * 2 * kTailLength];
  std::vector<float> tail(own, own + counts_[channel]);
  std::ranges::sort(tail, std::greater());
  tail.resize(kTailLength);
  return tail;
}

ChannelStatistics::ChannelStatistics(int channels, size_t frames, const FitOptions& options)
    : channels_(channels),
      samples_per_frame_(std::max<size_t>(1, kSampleRows / frames)),
      options_(options),
      highs_(channels_),
      lows_(channels_),
      samples_(channels_ * kSampleRows),
      half_peaks_{std::vector<float>(channels_), std::vector<float>(channels_)} {}

void ChannelStatistics::digest(const engine::Tensor& tensor, size_t frame, Digest& digest) const {
  const auto values = tensor.as<float>();
  digest.positions = values.size() / channels_;
  if (options_.ranges == RangeMethod::percentile) {
    find_percentiles(values, channels_, options_.percentile, digest);
  } else {
    find_extremes(values, channels_, digest);
  }
  std::mt19937 random(frame);
  digest.samples.clear();
  for (size_t row = 0; row < samples_per_frame_; ++row) {
    const auto place = values.subspan(random() % digest.positions * channels_, channels_);
    digest.samples.insert(digest.samples.end(), place.begin(), place.end());
  }
}

void ChannelStatistics::add(const Digest& digest) {
  highs_.offer(digest.highs, 1);
  lows_.offer(digest.lows, -1);
  count_ += digest.positions;
  Values peaks(half_peaks_[frames_++ % 2].data(), static_cast<Eigen::Index>(channels_));
  for (size_t start = 0; start < digest.highs.size(); start += channels_)
    peaks = peaks.max(ConstValues(&digest.highs[start], peaks.size()));
  const size_t rows = std::min(samples_per_frame_, kSampleRows - sample_rows_);
  std::copy_n(digest.samples.begin(), rows * channels_, samples_.begin() + sample_rows_ * channels_);
  sample_rows_ += rows;
}

std::vector<ChannelRecord> ChannelStatistics::records() const {
  std::vector<ChannelRecord> records;
  for (size_t channel = 0; channel < channels_; ++channel) {
    ChannelRecord record{highs_.falling(channel),
                         lows_.falling(channel),
                         {},
                         count_,
                         {half_peaks_[0][channel], half_peaks_[1][channel]}};
    for (size_t row = 0; row < sample_rows_; ++row)
      record.samples.push_back(samples_[row * channels_ + channel]);
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace spotter::calibration
