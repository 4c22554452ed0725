#include "calibration/fitting/weight_rounding.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/error.h"

namespace spotter::calibration {
namespace {

constexpr float kLargestWeight = 127;
// 255 * 128 is the most that a signed 16-bit sum of two products holds.
constexpr float kLargestPair = 128;
// Runtimes turn the bias into 32-bit steps of the weights' scale, however small the weights are.
constexpr float kLargestBias = 1 << 24;
constexpr float kLeastScale = 1e-20f;

// For each column, the columns that AVX2 may add to it in 16 bits.
std::vector<std::vector<int>> avx2_partners(const Layer& layer) {
  std::vector<std::vector<int>> partners(layer.row_length());
  if (layer.groups > 1 && layer.group_channels == 1) return partners;
  const int taps = layer.taps();
  for (int column = 0; column < layer.row_length(); ++column) {
    if (layer.group_channels < 4) {  // a stem's taps are packed together
      for (int other = 0; other < layer.row_length(); ++other) {
        if (other != column) partners[column].push_back(other);
      }
    } else if (const int neighbour = (column / taps) ^ 1; neighbour < layer.group_channels) {
      partners[column].push_back(neighbour * taps + column % taps);
    }
  }
  return partners;
}

class WeightQuantizer {
 public:
  WeightQuantizer(const engine::Graph& graph, const Layer& layer, const std::vector<Coding>& inputs,
                  const InputMoments& moments, const FitOptions& options)
      : layer_(layer),
        inputs_(inputs),
        moments_(moments),
        options_(options),
        length_(layer.row_length()),
        group_rows_(layer.outputs / layer.groups),
        partners_(options.avx2_safe ? avx2_partners(layer) : std::vector<std::vector<int>>(length_)),
        exact_(weight_rows(graph, layer)),
        result_{std::vector<std::int8_t>(exact_.size()), {}, bias_of(graph, layer)} {}

  QuantizedWeights quantize() && {
    for (int row = 0; row < layer_.outputs; ++row) scale_row(row);
    if (options_.rounding == Rounding::compensated) {
      for (const auto& block : moments_.blocks()) round_compensating(block);
    } else {
      for (int row = 0; row < layer_.outputs; ++row) {
        for (int column = 0; column < length_; ++column) settle(row, column, exact_[row * length_ + column]);
      }
    }
    for (int row = 0; row < layer_.outputs; ++row) correct_bias(row);
    return std::move(result_);
  }

 private:
  const Coding& input_of(int group, int column) const {
    return inputs_[group * layer_.group_channels + column / layer_.taps()];
  }

  // Takes the inputs' steps into the row, and counts it in steps of its own.
  void scale_row(int row) {
    const std::span weights(&exact_[row * length_], length_);
    for (int column = 0; column < length_; ++column)
      weights[column] *= input_of(row / group_rows_, column).step;
    float scale = std::max(kLeastScale, std::abs(result_.bias[row]) / kLargestBias);
    for (int column = 0; column < length_; ++column) {
      scale = std::max(scale, std::abs(weights[column]) / kLargestWeight);
      for (const int partner : partners_[column]) {
        scale = std::max(scale, std::abs(weights[column] + weights[partner]) / kLargestPair);
      }
    }
    for (float& weight : weights) weight /= scale;
    result_.scales.push_back(scale);
  }

  // Fixes a weight as near to `wanted` as those allow that are fixed already, and gives its error.
  float settle(int row, int column, float wanted) {
    std::int8_t* rounded = &result_.rows[row * length_];
    float least = -kLargestWeight;
    float most = kLargestWeight;
    for (const int partner : partners_[column]) {
      least = std::max(least, -kLargestPair - rounded[partner]);
      most = std::min(most, kLargestPair - rounded[partner]);
    }
    rounded[column] = static_cast<std::int8_t>(std::lrint(std::clamp(wanted, least, most)));
    return exact_[row * length_ + column] - rounded[column];
  }

  // In steps. The damping stands for rounding noise and for scenes that calibration did not show; it
  // grows where patches are few.
  Eigen::MatrixXd damped_covariance(const InputMoments::Block& block) const {
    Eigen::VectorXd steps(block.size);
    for (int i = 0; i < block.size; ++i) steps[i] = input_of(block.group, block.first + i).step;
    Eigen::MatrixXd covariance(block.size, block.size);
    for (int j = 0; j < block.size; ++j) {
      for (int i = 0; i < block.size; ++i)
        covariance(i, j) = moments_.covariance(block, j, i) / (steps[i] * steps[j]);
    }
    const double damping = 0.001 + 0.05 * block.size / moments_.count();
    covariance.diagonal().array() += damping * covariance.diagonal().mean() + 1;
    return covariance;
  }

  // With the inputs' covariance C = L L', weight errors e change the output by |L' e|. Its j-th term
  // involves only e[j] and the errors after it, so going backwards each weight is rounded to the value
  // that cancels most of what the others left (Babai's nearest plane; GPTQ is the same method).
  // Columns of high variance go first, while there are most others to make up for them.
  void round_compensating(const InputMoments::Block& block) {
    const Eigen::MatrixXd covariance = damped_covariance(block);
    std::vector<int> order(block.size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) { return covariance(i, i); });
    const Eigen::LLT<Eigen::MatrixXf> cholesky(Eigen::MatrixXf(covariance(order, order).cast<float>()));
    if (!covariance.allFinite() || cholesky.info() != Eigen::Success)
      fail("its inputs are not finite numbers");
    const Eigen::MatrixXf& lower = cholesky.matrixLLT();

    Eigen::VectorXf errors(block.size);
    for (int row = block.group * group_rows_; row < (block.group + 1) * group_rows_; ++row) {
      for (int j = block.size - 1; j >= 0; --j) {
        const int later = block.size - 1 - j;
        const int column = block.first + order[j];
        const float left_over = lower.col(j).tail(later).dot(errors.tail(later)) / lower(j, j);
        errors[j] = settle(row, column, exact_[row * length_ + column] + left_over);
      }
    }
  }

  // The output keeps its mean, whatever rounding did to the weights and the inputs.
  void correct_bias(int row) {
    const int group = row / group_rows_;
    double shift = 0;
    for (int column = 0; column < length_; ++column) {
      const Coding& input = input_of(group, column);
      const float rounded = result_.rows[row * length_ + column];
      const double mean = options_.bias_correction ? moments_.mean(group * length_ + column) : 0;
      shift += ((exact_[row * length_ + column] - rounded) * mean + rounded * input.offset) / input.step;
    }
    result_.bias[row] += static_cast<float>(shift * result_.scales[row]);
  }

  const Layer& layer_;
  const std::vector<Coding>& inputs_;
  const InputMoments& moments_;
  const FitOptions& options_;
  int length_;
  int group_rows_;
  std::vector<std::vector<int>> partners_;
  std::vector<float> exact_;
  QuantizedWeights result_;
};

}  // namespace

QuantizedWeights quantize_weights(const engine::Graph& graph, const Layer& layer,
                                  const std::vector<Coding>& inputs, const InputMoments& moments,
                                  const FitOptions& options) {
  return WeightQuantizer(graph, layer, inputs, moments, options).quantize();
}

}  // namespace spotter::calibration
