#include "pipeline/scene/box_motion.h"

#include <algorithm>

namespace spotter::pipeline {
namespace {

// ByteTrack's deviations, as shares of the box, for one step of video at 30 frames a second.
constexpr float kPositionNoise = 1.0f / 20;
constexpr float kSpeedNoise = 1.0f / 160;
constexpr double kStepsPerSecond = 30;
constexpr float kLeastSide = 1e-4f;

float squared(float value) { return value * value; }

std::array<float, 4> centre_and_size(const Box& box) {
  return {box.x + box.width / 2, box.y + box.height / 2, box.width, box.height};
}

}  // namespace

BoxMotion::BoxMotion(const Box& box) {
  const auto values = centre_and_size(box);
  for (size_t i = 0; i < values.size(); ++i) coordinates_[i].position = values[i];
  for (size_t i = 0; i < values.size(); ++i) {
    coordinates_[i].position_variance = squared(2 * kPositionNoise * scale_of(i));
    coordinates_[i].speed_variance = squared(10 * kSpeedNoise * scale_of(i));
  }
}

float BoxMotion::scale_of(size_t coordinate) const {
  return std::max(coordinates_[2 + coordinate % 2].position, kLeastSide);
}

Box BoxMotion::box() const {
  const float width = scale_of(0);
  const float height = scale_of(1);
  return {coordinates_[0].position - width / 2, coordinates_[1].position - height / 2, width, height};
}

void BoxMotion::predict(double seconds) {
  const auto steps = static_cast<float>(seconds * kStepsPerSecond);
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    Coordinate& own = coordinates_[i];
    const float scale = scale_of(i);
    own.position += steps * own.speed;
    own.position_variance +=
        steps * (2 * own.covariance + steps * own.speed_variance + squared(kPositionNoise * scale));
    own.covariance += steps * own.speed_variance;
    own.speed_variance += steps * squared(kSpeedNoise * scale);
  }
}

void BoxMotion::correct(const Box& seen) {
  const auto values = centre_and_size(seen);
  for (size_t i = 0; i < values.size(); ++i) {
    Coordinate& own = coordinates_[i];
    const float variance = own.position_variance + squared(kPositionNoise * scale_of(i));
    const float position_gain = own.position_variance / variance;
    const float speed_gain = own.covariance / variance;
    const float surprise = values[i] - own.position;
    own.position += position_gain * surprise;
    own.speed += speed_gain * surprise;
    own.speed_variance -= speed_gain * own.covariance;
    own.covariance *= 1 - position_gain;
    own.position_variance *= 1 - position_gain;
  }
}

void BoxMotion::hold_size() { coordinates_[2].speed = coordinates_[3].speed = 0; }

void BoxMotion::stand_still() { *this = BoxMotion(box()); }

}  // namespace spotter::pipeline
