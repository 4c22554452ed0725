#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/worker_pool.h"
#include "engine/runtime/session.h"
#include "pipeline/input/resampler.h"
#include "pipeline/network/network.h"

namespace spotter::pipeline {

// What a model was given for one frame, bit for bit, and the way back to that frame.
struct ServedInput {
  AnyPicture picture;
  Transform transform;
  FrameStamp stamp;
};

// The memory in which one network turns a frame into raw outputs. It remembers nothing that affects the
// next frame, so a worker can use one for every stream of that network. One thread uses it at a time.
class Workspace {
 public:
  explicit Workspace(std::shared_ptr<const Network> network);

  const std::shared_ptr<const Network>& network() const { return network_; }

  // Writes the model's input. The frame is not needed afterwards.
  void load(const Frame& frame);
  // The same from a part of the upright frame, as if the rest were not there.
  void load(const Frame& frame, Rect region);
  // Refuses a picture of another size or channel order than the network's.
  void load(const ServedInput& input);

  // With a pool, its idle workers help.
  void run(WorkerPool* pool = nullptr);

  // For a caller that cannot tell whether the loaded input has run.
  void run_unless_done();
  // Lets results from elsewhere, which the caller keeps alive, stand for the loaded input's.
  void show(engine::Results& results) { results_ = &results; }

  // Runs, more slowly, for engine::Session::saturation().
  std::vector<float> saturation() { return session_.saturation(); }

  // Of what was loaded last.
  ServedInput served() const;
  engine::PixelBuffer pixels() { return session_.pixels(); }
  const AnyCanvas& input() const { return input_; }
  const Transform& transform() const { return transform_; }
  const FrameStamp& stamp() const { return stamp_; }

  // Of the last run, the network's taps included.
  std::span<const engine::Tensor> outputs() const { return results_->outputs(); }
  engine::Results& results() const { return *results_; }
  // The model's own labels from the last run, in pixels of the upright frame. Call it as often as needed.
  void decode(const Selection& selection, std::vector<Label>& labels) const;

 private:
  std::shared_ptr<const Network> network_;
  engine::Session session_;
  AnyCanvas input_;
  Resampler resampler_;
  Transform transform_;
  std::optional<Rect> bars_around_;  // the target for which the input holds its bars already
  FrameStamp stamp_;
  bool done_ = false;
  engine::Results* results_ = &session_.results();
};

}  // namespace spotter::pipeline
