#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/worker_pool.h"
#include "engine/plan/buffer.h"
#include "engine/runtime/model.h"

namespace spotter::engine {

struct Context {
  const Buffers& buffers;
  std::span<std::byte* const> origins;  // of each buffer, its first pixel
  Team& team;
};

class Step {
 public:
  virtual ~Step() = default;

  // Gives up the results that nothing reads, if it can.
  virtual void keep_only(const std::vector<bool>& /*needed_buffers*/) {}
  // Called once, when the buffers have their final form.
  virtual void settle(const Buffers& /*buffers*/) {}
  virtual void run(const Context& context) const = 0;

  StepInfo info;
  std::vector<int> reads;
  std::vector<int> writes;
};

// A step that works on whole tensors, in frozen buffers.
class TensorStep : public Step {
 public:
  explicit TensorStep(std::function<void(const Context&)> work) : work_(std::move(work)) {}
  void run(const Context& context) const override { work_(context); }

 private:
  std::function<void(const Context&)> work_;
};

// Shares the indices below `count` among the team, in stretches of at least `least`.
template <typename Work>
void share_range(Team& team, std::int64_t count, std::int64_t least, const Work& work) {
  const int parts = team.size() == 1 ? 1 : std::clamp<std::int64_t>(count / least, 1, team.size() * 4);
  team.share(parts, [&](int part, int) { work(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace spotter::engine
