#include "engine/runtime/results.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "engine/kernels/denormals.h"
#include "engine/runtime/demand.h"

namespace spotter::engine {

class Results::State {
 public:
  State(const Plan& plan, const Arena& arena)
      : plan_(plan),
        context_{plan.buffers, arena.origins(), team_},
        outputs_(arena.tensors(plan.outputs, plan.output_types)) {
    if (plan.tail) demand_.emplace(plan);
  }

  void renew(bool with_tail) {
    complete_ = with_tail || !plan_.tail;
    floor_ = NAN;
  }

  std::span<const Tensor> outputs() {
    if (std::exchange(complete_, true)) return outputs_;
    [[maybe_unused]] const FlushDenormals flush;
    for (const auto& step : std::span(plan_.steps).subspan(plan_.tail->first_step)) step->run(context_);
    return outputs_;
  }

  const Entries* entries(float floor) {
    if (complete_ || !demand_) return nullptr;
    if (floor >= floor_) return &entries_;
    [[maybe_unused]] const FlushDenormals flush;
    floor_ = floor;
    screen();
    // Past this share, finding out what is needed takes longer than it saves.
    const bool many = std::ssize(entries_.indices) > plan_.tail->table.entries / 4;
    for_each_pixel([&](const Tail::Part& part, int y, int x, size_t) {
      many ? demand_->want_all(part.buffer) : demand_->want(part.buffer, {y, y + 1}, x, x + 1);
    });
    demand_->meet(context_);
    gather();
    return &entries_;
  }

 private:
  void screen() {
    entries_.indices.clear();
    for (const Tail::Screen& screen : plan_.tail->screens) {
      const int index = screen.layer.writes[0];
      const Buffer& buffer = plan_.buffers[index];
      for (int y = 0; y < buffer.height; ++y) {
        const auto* peaks = reinterpret_cast<const float*>(context_.origins[index] + y * buffer.row_bytes());
        for (int x = 0; x < buffer.width; ++x) {
          if (peaks[x] >= floor_) entries_.indices.push_back(screen.first_entry + y * buffer.width + x);
        }
      }
    }
  }

  // Calls visit(part, y, x, place among the entries) for each part of each entry.
  template <typename Visit>
  void for_each_pixel(const Visit& visit) const {
    const std::vector<int>& indices = entries_.indices;
    for (const Tail::Part& part : plan_.tail->parts) {
      const Buffer& buffer = plan_.buffers[part.buffer];
      const int end = part.first_entry + buffer.height * buffer.width;
      for (size_t i = std::ranges::lower_bound(indices, part.first_entry) - indices.begin();
           i < indices.size() && indices[i] < end; ++i) {
        const int pixel = indices[i] - part.first_entry;
        visit(part, pixel / buffer.width, pixel % buffer.width, i);
      }
    }
  }

  void gather() {
    const size_t values = plan_.tail->table.values;
    entries_.values.resize(entries_.indices.size() * values);
    for_each_pixel([&](const Tail::Part& part, int y, int x, size_t place) {
      const Buffer& buffer = plan_.buffers[part.buffer];
      copy_plane(
          context_.origins[part.buffer] + y * buffer.row_bytes() + x * buffer.pixel_bytes + part.first_byte,
          reinterpret_cast<std::byte*>(&entries_.values[place * values + part.first_value]),
          {1, 0, INT32_MAX}, {part.values, part.value_step, sizeof(float)}, sizeof(float));
    });
  }

  const Plan& plan_;
  Team team_{nullptr};
  Context context_;
  std::vector<Tensor> outputs_;
  std::optional<Demand> demand_;
  bool complete_ = true;
  float floor_ = NAN;  // of entries_
  Entries entries_;
};

Results::Results(const Plan& plan, const Arena& arena) : state_(std::make_unique<State>(plan, arena)) {}

Results::~Results() = default;

std::span<const Tensor> Results::outputs() { return state_->outputs(); }

const Entries* Results::entries(float floor) { return state_->entries(floor); }

void Results::renew(bool with_tail) { state_->renew(with_tail); }

}  // namespace spotter::engine
