#pragma once

#include <array>

#include "pipeline/decode/label.h"

namespace spotter::pipeline {

// A Kalman filter for a box that moves at a steady pace. Its centre and size are independent, so each has a
// filter of position and speed to itself. All noise is in proportion to the box, whatever its unit.
class BoxMotion {
 public:
  explicit BoxMotion(const Box& box);

  Box box() const;
  void predict(double seconds);
  void correct(const Box& seen);
  // An object that is out of sight would otherwise grow or shrink without end.
  void hold_size();
  void stand_still();

 private:
  struct Coordinate {
    float position = 0;
    float speed = 0;
    float position_variance = 0;
    float covariance = 0;
    float speed_variance = 0;
  };

  float scale_of(size_t coordinate) const;

  std::array<Coordinate, 4> coordinates_;  // centre x, centre y, width, height
};

}  // namespace spotter::pipeline
