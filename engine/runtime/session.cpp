#include "engine/runtime/session.h"

#include <chrono>
#include <cmath>

#include "engine/kernels/denormals.h"
#include "engine/plan/cell_step.h"
#include "engine/plan/plan.h"
#include "engine/runtime/bars.h"

namespace spotter::engine {
namespace {

float saturated_share(const Step& step, const Context& context) {
  const auto* layer = dynamic_cast<const CellStep*>(&step);
  if (layer == nullptr) return NAN;
  std::int64_t values = 0;
  std::int64_t saturated = 0;
  for (const Sink& sink : layer->sinks) {
    const Buffer& buffer = context.buffers[sink.buffer];
    if (buffer.element != DataType::u8 || sink.kernel == nullptr || !layer->info.conversion_reason.empty())
      continue;
    const auto low = static_cast<std::byte>(sink.clips_low_values ? 0 : 255);
    for (int y = 0; y < buffer.height; ++y) {
      const std::byte* pixel = context.origins[sink.buffer] + y * buffer.row_bytes();
      for (int x = 0; x < buffer.width; ++x, pixel += buffer.pixel_bytes) {
        for (const int lane : sink.used_lanes)
          saturated += (pixel[lane] == std::byte{255}) | (pixel[lane] == low);
      }
    }
    values += std::ssize(sink.used_lanes) * buffer.height * buffer.width;
  }
  return values == 0 ? NAN : static_cast<float>(saturated) / values;
}

}  // namespace

struct Session::State {
  explicit State(std::shared_ptr<const Model> compiled)
      : model(std::move(compiled)),
        plan(model->plan()),
        arena(plan, plan.memory),
        inputs(arena.tensors(plan.inputs, plan.input_types)),
        results(plan, arena),
        bars(plan) {}

  std::shared_ptr<const Model> model;
  const Plan& plan;
  Arena arena;
  std::vector<Tensor> inputs;
  Results results;
  Bars bars;
};

Session::Session(std::shared_ptr<const Model> model) : state_(std::make_unique<State>(std::move(model))) {}

Session::~Session() = default;

const Model& Session::model() const { return *state_->model; }

PixelBuffer Session::pixels() {
  assert(state_->plan.takes_pixels);
  const int index = state_->plan.inputs[0].buffer;
  const Buffer& buffer = state_->plan.buffers[index];
  return {reinterpret_cast<std::uint8_t*>(state_->arena.origins()[index]), buffer.width, buffer.height,
          static_cast<int>(buffer.pixel_bytes), static_cast<size_t>(buffer.row_bytes())};
}

Tensor& Session::input(size_t index) {
  assert(!state_->plan.takes_pixels);
  return state_->inputs.at(index);
}

void Session::run(WorkerPool* pool, std::span<double> step_seconds) {
  using Clock = std::chrono::steady_clock;
  [[maybe_unused]] const FlushDenormals flush;
  Team team(pool);
  const Context context{state_->plan.buffers, state_->arena.origins(), team};
  for (size_t i = 0; i < state_->plan.steps.size(); ++i) {
    const auto start = step_seconds.empty() ? Clock::time_point() : Clock::now();
    state_->plan.steps[i]->run(context);
    if (!step_seconds.empty()) step_seconds[i] = std::chrono::duration<double>(Clock::now() - start).count();
  }
  state_->results.renew(true);
}

void Session::run_ahead(WorkerPool* pool) {
  [[maybe_unused]] const FlushDenormals flush;
  const Plan& plan = state_->plan;
  Team team(pool);
  const Context context{plan.buffers, state_->arena.origins(), team};
  if (plan.takes_pixels) state_->bars.find_in(plan.inputs[0].buffer, context);
  for (const Step* step : plan.steps_ahead) state_->bars.run(*step, context);
  state_->results.renew(false);
}

std::vector<float> Session::saturation() {
  Team team(nullptr);
  const Context context{state_->plan.buffers, state_->arena.origins(), team};
  std::vector<float> shares;
  for (const auto& step : state_->plan.steps) {
    step->run(context);
    shares.push_back(saturated_share(*step, context));
  }
  state_->results.renew(true);
  return shares;
}

std::span<const Tensor> Session::outputs() const { return state_->results.outputs(); }

Results& Session::results() const { return state_->results; }

}  // namespace spotter::engine
