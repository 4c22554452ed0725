#include "engine/plan/plan.h"

#include <algorithm>
#include <cstring>

#include "common/error.h"
#include "engine/graph/limits.h"
#include "engine/plan/pages.h"

namespace spotter::engine {
namespace {

void drop_unneeded_steps(Plan& plan) {
  std::vector<bool> needed(plan.buffers.size());
  for (const Port& port : plan.outputs) needed[root_of(plan.buffers, port.buffer)] = true;
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    if (std::ranges::none_of((*step)->writes, [&](int buffer) { return needed[buffer]; })) {
      step->reset();
      continue;
    }
    (*step)->keep_only(needed);
    for (const int buffer : (*step)->reads) needed[root_of(plan.buffers, buffer)] = true;
  }
  std::erase(plan.steps, nullptr);
}

void describe_steps(Plan& plan) {
  std::vector<int> writer(plan.buffers.size(), -1);
  for (const auto& step : plan.steps) {
    StepInfo info = step->info;
    for (const int buffer : step->reads) {
      const int source = writer[root_of(plan.buffers, buffer)];
      if (source >= 0 && std::ranges::count(info.sources, source) == 0) info.sources.push_back(source);
    }
    for (const int buffer : step->writes) writer[buffer] = static_cast<int>(plan.step_infos.size());
    plan.step_infos.push_back(std::move(info));
  }
}

struct Life {
  int buffer = 0;
  int first = -1;  // step
  int last = -1;
  size_t bytes = 0;
  size_t offset = 0;
};

std::vector<Life> lives_of(const Plan& plan, const std::vector<bool>& kept) {
  std::vector<Life> lives(plan.buffers.size());
  const int steps = static_cast<int>(plan.steps.size());
  for (int i = 0; i < steps; ++i) {
    for (const auto* buffers : {&plan.steps[i]->reads, &plan.steps[i]->writes}) {
      for (const int buffer : *buffers) {
        Life& life = lives[root_of(plan.buffers, buffer)];
        if (life.first < 0) life.first = i;
        life.last = i;
      }
    }
  }
  for (const Port& port : plan.outputs) lives[root_of(plan.buffers, port.buffer)].last = steps;
  // A tail may run more than once.
  const int first_of_tail = plan.tail ? static_cast<int>(plan.tail->first_step) : steps;
  for (int i = 0; i < std::ssize(lives); ++i) {
    if (lives[i].first < first_of_tail && lives[i].last >= first_of_tail) lives[i].last = steps;
    const Buffer& buffer = plan.buffers[i];
    if (buffer.pinned || (kept[i] && lives[i].first >= 0)) lives[i] = {.first = 0, .last = steps};
    lives[i].buffer = i;
    // With room to move the first pixel to the start of a cache line.
    lives[i].bytes = (buffer.bytes() + 127) / 64 * 64;
  }
  std::erase_if(lives, [](const Life& life) { return life.first < 0; });
  return lives;
}

}  // namespace

MemoryMap map_memory(const Plan& plan, const std::vector<bool>& kept) {
  std::vector<Life> lives = lives_of(plan, kept);
  std::ranges::stable_sort(lives, {}, &Life::first);
  MemoryMap map{.origins = std::vector<size_t>(plan.buffers.size())};
  // The lowest gap that fits is the likeliest to be in the cache still.
  std::vector<Life> alive;
  for (Life& life : lives) {
    std::erase_if(alive, [&](const Life& other) { return other.last < life.first; });
    auto above = alive.begin();
    for (; above != alive.end() && above->offset < life.offset + life.bytes; ++above) {
      life.offset = above->offset + above->bytes;
    }
    alive.insert(above, life);
    map.origins[life.buffer] = life.offset + (plan.buffers[life.buffer].first_pixel() + 63) / 64 * 64;
    map.bytes = std::max(map.bytes, life.offset + life.bytes);
    if (!plan.tail || life.first < plan.tail->first_step) map.busy_bytes = map.bytes;
  }
  // Kernels read whole vectors and whole cells, and so a little past a buffer's end.
  std::int64_t overread = 0;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const Buffer& buffer = plan.buffers[i];
    if (buffer.parent >= 0) map.origins[i] = map.origins[buffer.parent] + buffer.parent_offset;
    if (buffer.height * buffer.width > 1) overread = std::max(overread, 16 * buffer.pixel_bytes);
  }
  map.bytes += overread + 4096;
  return map;
}

void complete(Plan& plan, const std::optional<Table>& table) {
  drop_unneeded_steps(plan);
  plan.memory = map_memory(plan, std::vector<bool>(plan.buffers.size()));
  // Kernels keep offsets within a buffer in 32 bits.
  const bool oversized =
      std::ranges::any_of(plan.buffers, [](const Buffer& b) { return b.bytes() >> 31 != 0; });
  if (oversized || plan.memory.bytes > kMaxActivationBytes) {
    fail(
        "the model needs {} MiB for its activations; the limit is {} MiB, and 2048 MiB for one tensor. Use a "
        "smaller input size",
        plan.memory.bytes / kMiB, kMaxActivationBytes / kMiB);
  }
  for (const auto& step : plan.steps) step->settle(plan.buffers);
  if (table) split_off_tail(plan, *table);
  for (const auto& step : plan.steps) plan.steps_ahead.push_back(step.get());
  if (plan.tail) {
    plan.steps_ahead.resize(plan.tail->first_step);
    for (const Tail::Screen& screen : plan.tail->screens) plan.steps_ahead.push_back(&screen.layer);
    plan.memory = map_memory(plan, std::vector<bool>(plan.buffers.size()));
  }
  describe_steps(plan);
}

Arena::Arena(const Plan& plan, const MemoryMap& map) : block_(zeroed_pages(map.bytes, map.busy_bytes)) {
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    origins_.push_back(block_.get() + map.origins[i]);
    const Tensor& constant = plan.buffers[i].constant;
    if (constant.has_data()) std::memcpy(origins_[i], constant.data(), constant.type().bytes());
  }
}

std::vector<Tensor> Arena::tensors(const std::vector<Port>& ports,
                                   const std::vector<TensorType>& types) const {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < ports.size(); ++i) {
    tensors.push_back(Tensor::borrow(types[i], origins_[ports[i].buffer] + ports[i].offset));
  }
  return tensors;
}

}  // namespace spotter::engine
