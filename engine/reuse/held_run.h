#pragma once

#include <memory>
#include <span>

#include "engine/reuse/mask.h"
#include "engine/runtime/session.h"

namespace spotter::engine {

// A part of the input, in its pixels. The right and the bottom are exclusive.
struct Region {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

// A model's tensors, held from one picture of a stream to the next so that only what changed is computed.
//
// A held 8-bit pixel takes on a new value only when one of its channels has moved by more than the dead band,
// and only then do the layers that read it run there again. It is always compared with the exact result for
// the held inputs, so errors do not pile up. With a dead band of 0 the outputs are a Session's, bit for bit.
// One thread uses it at a time.
class HeldRun {
 public:
  // The input is compared in blocks of this many pixels a side.
  static constexpr int kBlock = 16;

  // The model takes pixels.
  explicit HeldRun(std::shared_ptr<const Model> model);
  ~HeldRun();
  static size_t bytes_for(const Model& model);

  // The next run computes everything.
  void forget();

  // Takes on at once what has moved by more than `levels`, and gives the blocks where that is. A run follows.
  Mask& take_motion(const PixelBuffer& input, int levels);

  // Within the `exact` regions the dead band is 0, and what it had kept back before is made up for. Gives the
  // work done, as a share of a Session's.
  double run(const PixelBuffer& input, int dead_band, std::span<const Region> exact = {});

  std::span<const Tensor> outputs() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace spotter::engine
