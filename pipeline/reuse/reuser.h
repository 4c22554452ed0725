#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "pipeline/path/workspace.h"
#include "pipeline/reuse/governor.h"
#include "pipeline/reuse/guard.h"
#include "pipeline/reuse/light_watch.h"
#include "pipeline/reuse/report.h"

namespace spotter::pipeline {

// Runs a stream's frames, in order, on what is held from the frames before.
class Reuser {
 public:
  static constexpr size_t kMostHeldBytes = size_t{256} << 20;

  // A model whose tensors take more runs dense.
  explicit Reuser(size_t most_held_bytes = kMostHeldBytes) : most_held_bytes_(most_held_bytes) {}

  // Leaves the loaded frame's outputs in the workspace, where they are valid until the next call.
  void run(Workspace& workspace, const Selection& published);
  // The next frame does not follow on from the last.
  void cut();

  // Whether the next frame is likely to run dense, and so may be run ahead. Any thread may ask.
  bool expects_dense() const { return expects_dense_; }
  ReuseReport report() const;

 private:
  void start(const Workspace& workspace, const Selection& published);
  // Each gives the work done, as a share of a dense frame's.
  double run_dense(Workspace& workspace);
  double run_held(Workspace& workspace, const Selection& published, bool new_light);
  double sample(const engine::PixelBuffer& input, const Selection& published);

  size_t most_held_bytes_;
  std::shared_ptr<const Network> network_;
  Size frame_size_;
  bool possible_ = false;
  std::optional<Selection> near_;      // from just below the thresholds up
  std::optional<Selection> watched_;   // and weaker ones, whose surroundings get the near band
  std::optional<Selection> compared_;  // every candidate
  Governor governor_;
  std::optional<Guard> guard_;
  std::optional<engine::HeldRun> held_;
  LightWatch light_;
  int dense_frames_ = 0;  // in a row
  std::atomic<bool> expects_dense_ = true;

  std::vector<Label> reused_;
  std::vector<Label> dense_;
  double mean_work_ = 1;
  int averaged_frames_ = 0;
  Comparison total_;
};

}  // namespace spotter::pipeline
