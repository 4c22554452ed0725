#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "engine/graph/tensor.h"

namespace spotter::engine {

// Reads the tensors of one model, and keeps their sum within the limit.
class TensorReader {
 public:
  // External data lies in or below `folder`.
  explicit TensorReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Refuses a graph whose initializers are too large, before any is read.
  static void check_size(const onnx::GraphProto& graph);
  Tensor read(const onnx::TensorProto& proto);

 private:
  Tensor read_external(const onnx::TensorProto& proto, const TensorType& type) const;

  std::filesystem::path folder_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace spotter::engine
