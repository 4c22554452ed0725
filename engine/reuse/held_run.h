#pragma once

#include <memory>
#include <optional>
#include <span>

#include "engine/plan/mask.h"
#include "engine/runtime/session.h"

namespace spotter::engine {

// A part of the input, in its pixels. The right and the bottom are exclusive.
struct Region {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

// How far a held 8-bit pixel may be from its exact value. A *dead band* limits the mean difference of its
// channels, and is counted in eighths of a step. No one channel may be off by more whole steps than
// `far_band`.
struct Tolerance {
  int near_band = 0;  // within the regions `near`
  int far_band = 0;   // no narrower
  std::span<const Region> near;
  std::span<const Region> exact;
};

// A model's tensors, held from one picture of a stream to the next so that only what changed is computed.
//
// A held 8-bit pixel takes on a new value only when it has moved past its dead band, and only then do the
// layers that read it run there again. It is always compared with the exact result for the held inputs, so
// errors do not pile up. With dead bands of 0 the outputs are a Session's, bit for bit.
// One thread uses it at a time.
class HeldRun {
 public:
  // The input is compared in blocks of this many pixels a side.
  static constexpr int kBlock = 16;

  // The model takes pixels. Those outside `picture`, such as letterbox bars, never change.
  explicit HeldRun(std::shared_ptr<const Model> model, std::optional<Region> picture = std::nullopt);
  ~HeldRun();
  static size_t bytes_for(const Model& model);

  // The next run computes everything.
  void forget();

  // Takes on at once what has moved by more than `levels`, and gives the blocks where that is. A run follows.
  Mask& take_motion(const PixelBuffer& input, int levels);

  // What a wider band had kept back in a region is made up for. Gives the work done, comparing included, as a
  // share of the last run that computed everything.
  double run(const PixelBuffer& input, const Tolerance& tolerance);

  Results& results() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::engine
