#include "calibration/fitting/input_moments.h"

#include <Eigen/Core>
#include <algorithm>
#include <random>

#include "engine/kernels/matrix_product.h"

namespace spotter::calibration {
namespace {

constexpr int kLargestBlock = 288;
constexpr int kPatchesPerFrame = 48;

// Where a layer's kernel lies along one side of its input.
struct Side {
  int size;
  int taps;
  int dilation;
  int pad;

  int start(std::mt19937& random) const {
    const int places = std::max(1, size + 2 * pad - (taps - 1) * dilation);
    return static_cast<int>(random() % places) - pad;
  }
  bool holds(int place) const { return place >= 0 && place < size; }
};

// A matrix product's rows are a picture that is one pixel wide.
std::pair<Side, Side> sides_of(const Layer& layer, const engine::Tensor& input) {
  const engine::Shape& shape = input.shape();
  if (!layer.is_convolution())
    return {{static_cast<int>(input.count() / shape.back()), 1, 1, 0}, {1, 1, 1, 0}};
  const auto dilations = layer.node->integers("dilations", {1, 1});
  const auto pads = layer.node->integers("pads", {0, 0});
  const auto side = [&](int axis, int taps) {
    return Side{static_cast<int>(shape[axis + 1]), taps, static_cast<int>(dilations[axis]),
                static_cast<int>(pads[axis])};
  };
  return {side(0, layer.kernel_height), side(1, layer.kernel_width)};
}

}  // namespace

InputMoments::InputMoments(const Layer& layer, bool covariance)
    : layer_(layer), columns_(layer.groups * layer.row_length()), sums_(columns_) {
  if (!covariance) return;
  const int block_size = std::max<int>(1, kLargestBlock / layer.taps()) * layer.taps();
  for (int group = 0; group < layer.groups; ++group) {
    for (int first = 0; first < layer.row_length(); first += block_size) {
      const int size = std::min(block_size, layer.row_length() - first);
      blocks_.push_back({group, first, size, std::vector<float>(size * size)});
    }
  }
}

void InputMoments::sample(const engine::Tensor& input, size_t frame, std::vector<float>& patches) const {
  const auto [rows, columns] = sides_of(layer_, input);
  const int count = std::min<int>(kPatchesPerFrame, rows.size * columns.size);
  const int taps = layer_.taps();
  const size_t channels = columns_ / taps;
  const auto values = input.as<float>();
  std::mt19937 random(frame);
  patches.assign(count * columns_, 0);
  for (int patch = 0; patch < count; ++patch) {
    const int top = rows.start(random);
    const int left = columns.start(random);
    for (int tap = 0; tap < taps; ++tap) {
      const int y = top + tap / columns.taps * rows.dilation;
      const int x = left + tap % columns.taps * columns.dilation;
      if (!rows.holds(y) || !columns.holds(x)) continue;
      const float* from = &values[(y * columns.size + x) * channels];
      float* to = &patches[patch * columns_ + tap];
      for (size_t channel = 0; channel < channels; ++channel) to[channel * taps] = from[channel];
    }
  }
}

void InputMoments::add(std::vector<float>& patches) {
  const size_t count = patches.size() / columns_;
  if (pivots_.empty()) pivots_.assign(patches.begin(), patches.begin() + columns_);
  const auto length = static_cast<Eigen::Index>(columns_);
  Eigen::VectorXf sums = Eigen::VectorXf::Zero(length);
  for (size_t start = 0; start < patches.size(); start += columns_) {
    sums += Eigen::VectorXf::Map(&patches[start], length) -= Eigen::VectorXf::Map(pivots_.data(), length);
  }
  Eigen::VectorXd::Map(sums_.data(), length) += sums.cast<double>();
  for (Block& block : blocks_) {
    const float* columns = &patches[block.group * layer_.row_length() + block.first];
    const auto stride = static_cast<std::int64_t>(columns_);
    engine::matrix_product(block.size, block.size, count, {columns, stride, true}, {columns, stride},
                           block.products.data(), block.size, 1);
  }
  count_ += count;
}

double InputMoments::covariance(const Block& block, int first, int second) const {
  const double* sums = &sums_[block.group * layer_.row_length() + block.first];
  return (block.products[first * block.size + second] - sums[first] * sums[second] / count_) / count_;
}

}  // namespace spotter::calibration
