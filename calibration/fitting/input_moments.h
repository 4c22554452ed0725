#pragma once

#include <cstddef>
#include <vector>

#include "calibration/qdq/layer.h"

namespace spotter::calibration {

// The mean and covariance of the patches that a layer multiplies with its weights. Columns go by input
// channel, then by tap. Covariance is kept within blocks of whole channels, which bounds time and memory.
class InputMoments {
 public:
  struct Block {
    int group = 0;
    int first = 0;  // column, within the group
    int size = 0;
    std::vector<float> products;  // summed, of the columns less their pivots
  };

  // Without `covariance` there are no blocks.
  InputMoments(const Layer& layer, bool covariance);

  // Takes patches at random places of the layer's input, which has its channels last. Any number of
  // threads may sample while one adds.
  void sample(const engine::Tensor& input, size_t frame, std::vector<float>& patches) const;
  // Changes `patches`.
  void add(std::vector<float>& patches);

  size_t count() const { return count_; }
  double mean(size_t column) const { return pivots_[column] + sums_[column] / count_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  // Between two columns of a block.
  double covariance(const Block& block, int first, int second) const;

 private:
  Layer layer_;
  size_t columns_;
  // Near the means, so that products of floats keep their digits.
  std::vector<float> pivots_;
  std::vector<double> sums_;
  std::vector<Block> blocks_;
  size_t count_ = 0;
};

}  // namespace spotter::calibration
