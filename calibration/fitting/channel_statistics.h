#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "calibration/fitting/fit_options.h"
#include "engine/graph/tensor.h"

namespace spotter::calibration {

// What was seen of one channel.
struct ChannelRecord {
  std::vector<float> highs;           // the largest values, falling
  std::vector<float> lows;            // the largest of the negated values, falling
  std::vector<float> samples;         // values at random places
  double count = 0;                   // of all values
  std::array<float, 2> half_peaks{};  // the largest value in the even frames, and in the odd ones
};

// The tails and a sample of each channel of a tensor, in memory that does not grow with the frames.
class ChannelStatistics {
 public:
  // What one frame adds, as rows of one value a channel.
  struct Digest {
    std::vector<float> highs;
    std::vector<float> lows;
    std::vector<float> samples;
    size_t positions = 0;
  };

  ChannelStatistics(int channels, size_t frames, const FitOptions& options);

  // `tensor` has its channels last. Any number of threads may digest while one adds.
  void digest(const engine::Tensor& tensor, size_t frame, Digest& digest) const;
  void add(const Digest& digest);

  std::vector<ChannelRecord> records() const;

 private:
  // The largest values of each channel, filled up with zeros.
  class Tails {
   public:
    explicit Tails(size_t channels);
    void offer(const std::vector<float>& rows, float sign);
    std::vector<float> falling(size_t channel) const;

   private:
    std::vector<float> values_;  // room for two tails a channel; the lower is dropped when that is full
    std::vector<size_t> counts_;
    std::vector<float> entry_levels_;
  };

  size_t channels_;
  size_t samples_per_frame_;
  FitOptions options_;
  Tails highs_;
  Tails lows_;
  std::vector<float> samples_;  // rows
  std::array<std::vector<float>, 2> half_peaks_;
  size_t frames_ = 0;
  size_t sample_rows_ = 0;
  double count_ = 0;
};

}  // namespace spotter::calibration
