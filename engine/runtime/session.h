#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "common/worker_pool.h"
#include "engine/runtime/model.h"
#include "engine/runtime/results.h"

namespace spotter::engine {

// Rows of `width * channels` bytes, `row_stride` apart. Bytes between the rows must not be written.
struct PixelBuffer {
  std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 0;
  size_t row_stride = 0;
};

// The memory in which a model runs, all allocated up front. One thread uses it at a time.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);
  ~Session();

  const Model& model() const;

  // Where the caller writes the input: pixels() if the model was compiled with a PixelInput, and
  // otherwise the elements of input(). Running leaves both as they are.
  PixelBuffer pixels();
  Tensor& input(size_t index);

  // With a pool, its idle workers share each layer. `step_seconds`, if given, receives the time of
  // each of the model's steps.
  void run(WorkerPool* pool = nullptr, std::span<double> step_seconds = {});

  // The same results from less work: it computes letterbox bars once, and leaves a table's tail to results().
  void run_ahead(WorkerPool* pool = nullptr);

  // Runs the model, more slowly, and gives for each of its steps the share of 8-bit results that lie at
  // an end of their calibrated range. The end at which an activation such as ReLU rests does not count.
  // A step with no such results has NaN.
  std::vector<float> saturation();

  // In ONNX's layout, and valid until the next run.
  std::span<const Tensor> outputs() const;
  Results& results() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::engine
