#include "clients/command/model/timed_session.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace spotter::clients {
namespace {

constexpr int kSamples = 4;

// Wider integers stay zero, since they are likely to be indices.
engine::Tensor random_tensor(engine::TensorType type, std::minstd_rand& random) {
  engine::Tensor tensor(std::move(type));
  if (tensor.element() == engine::DataType::f32) {
    std::uniform_real_distribution<float> unit;
    for (float& value : tensor.as<float>()) value = unit(random);
  } else if (tensor.element() == engine::DataType::u8 || tensor.element() == engine::DataType::s8) {
    std::generate_n(tensor.data(), tensor.count(), [&] { return static_cast<std::byte>(random() >> 8); });
  }
  return tensor;
}

}  // namespace

double quantile(std::vector<double> values, double rank) {
  const auto position = values.begin() + std::lround(rank * (values.size() - 1));
  std::ranges::nth_element(values, position);
  return *position;
}

TimedSession::TimedSession(const CompiledModel& compiled)
    : session_(compiled.model), takes_pixels_(compiled.takes_pixels), samples_(kSamples) {
  std::vector<engine::TensorType> types = compiled.model->inputs();
  if (takes_pixels_) {
    const engine::PixelBuffer pixels = session_.pixels();
    types = {{engine::DataType::u8, {pixels.height, pixels.width * pixels.channels}}};
  }
  std::minstd_rand random;
  for (auto& sample : samples_) {
    for (const engine::TensorType& type : types) sample.push_back(random_tensor(type, random));
  }
  run(nullptr);
}

double TimedSession::run(WorkerPool* pool, std::span<double> step_seconds) {
  const Stopwatch watch;
  load(samples_[runs_++ % kSamples]);
  session_.run(pool, step_seconds);
  return watch.seconds();
}

void TimedSession::load(const std::vector<engine::Tensor>& sample) {
  if (!takes_pixels_) {
    for (size_t i = 0; i < sample.size(); ++i)
      std::memcpy(session_.input(i).data(), sample[i].data(), sample[i].type().bytes());
    return;
  }
  const engine::PixelBuffer pixels = session_.pixels();
  const size_t row_bytes = pixels.width * pixels.channels;
  for (int y = 0; y < pixels.height; ++y) {
    std::memcpy(pixels.data + y * pixels.row_stride, sample[0].data() + y * row_bytes, row_bytes);
  }
}

}  // namespace spotter::clients
