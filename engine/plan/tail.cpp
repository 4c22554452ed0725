#include "engine/plan/tail.h"

#include <algorithm>

#include "engine/plan/plan.h"

namespace spotter::engine {
namespace {

std::optional<Tail::Part> part_of(const CopyStep::Piece& piece, const Buffer& from, const Table& table) {
  if (!piece.picture || piece.from_offset < 0 || piece.from_offset >= from.pixel_bytes) return std::nullopt;
  constexpr std::int64_t kSize = sizeof(float);
  const std::int64_t entry_step = table.entry_a_row ? table.values * kSize : kSize;
  const std::int64_t value_step = table.entry_a_row ? kSize : table.entries * kSize;
  const auto steps_by = [](const StridedCopy::Axis& axis, std::int64_t step) {
    return axis.size == 1 || axis.to_stride == step;
  };
  const auto [rows, pixels, lanes] = *piece.picture;
  const Tail::Part part{piece.from,
                        piece.from_offset,
                        lanes.from_stride,
                        static_cast<int>(piece.to_offset / entry_step % table.entries),
                        static_cast<int>(piece.to_offset / value_step % table.values),
                        static_cast<int>(lanes.size)};
  const bool fits = steps_by(rows, pixels.size * entry_step) && steps_by(pixels, entry_step) &&
                    steps_by(lanes, value_step) && part.first_value + part.values <= table.values &&
                    part.first_entry + rows.size * pixels.size <= table.entries;
  return fits ? std::optional(part) : std::nullopt;
}

// Empty unless the last step joins the whole table from pictures.
std::vector<Tail::Part> parts_of(const Plan& plan, const Table& table) {
  const auto* join = plan.steps.empty() ? nullptr : dynamic_cast<const CopyStep*>(plan.steps.back().get());
  if (join == nullptr || plan.outputs.size() != 1) return {};
  const Buffer& output = plan.buffers[join->writes[0]];
  if (plan.outputs[0].buffer != join->writes[0] || output.element != DataType::f32 ||
      output.bytes() != std::int64_t{table.entries} * table.values * sizeof(float))
    return {};
  std::vector<Tail::Part> parts;
  for (const CopyStep::Piece& piece : join->pieces) {
    const auto part = part_of(piece, plan.buffers[piece.from], table);
    if (!part) return {};
    parts.push_back(*part);
  }
  std::ranges::stable_sort(parts, {}, &Tail::Part::first_entry);
  return parts;
}

// Null unless a layer writes this buffer alone.
const CellStep* layer_of(const Plan& plan, int buffer) {
  for (const auto& step : plan.steps) {
    if (step->writes == std::vector{buffer}) return dynamic_cast<const CellStep*>(step.get());
  }
  return nullptr;
}

// Empty unless each entry has all its scores side by side from one layer. The sinks are yet to be replaced.
std::vector<Tail::Screen> screens_of(const Plan& plan, const Tail& tail) {
  const Table& table = tail.table;
  std::vector<Tail::Screen> screens;
  int entries = 0;
  for (const Tail::Part& part : tail.parts) {
    const int skipped = table.first_score - part.first_value;
    if (skipped < 0 || skipped + table.scores > part.values) continue;
    const CellStep* layer = layer_of(plan, part.buffer);
    if (layer == nullptr || (table.scores > 1 && part.value_step != sizeof(float))) return {};
    const Buffer& buffer = plan.buffers[part.buffer];
    screens.push_back({*layer, part.first_entry});
    screens.back().layer.peak = {buffer.pixel_bytes, part.first_byte + skipped * part.value_step,
                                 table.scores};
    entries += buffer.height * buffer.width;
  }
  if (entries != table.entries) screens.clear();
  return screens;
}

// For each step, whether the screens depend on it.
std::vector<bool> steps_before(const Plan& plan, const std::vector<Tail::Screen>& screens) {
  std::vector<bool> needed(plan.buffers.size());
  const auto need_reads = [&](const Step& step) {
    for (const int buffer : step.reads) needed[root_of(plan.buffers, buffer)] = true;
  };
  for (const Tail::Screen& screen : screens) need_reads(screen.layer);
  std::vector<bool> before(plan.steps.size());
  for (size_t i = plan.steps.size(); i-- > 0;) {
    before[i] = std::ranges::any_of(plan.steps[i]->writes, [&](int buffer) { return needed[buffer]; });
    if (before[i]) need_reads(*plan.steps[i]);
  }
  return before;
}

}  // namespace

void split_off_tail(Plan& plan, const Table& table) {
  Tail tail{.table = table, .parts = parts_of(plan, table)};
  tail.screens = screens_of(plan, tail);
  if (tail.screens.empty()) return;

  const std::vector<bool> before = steps_before(plan, tail.screens);
  std::vector<std::unique_ptr<Step>> steps;
  for (const bool early : {true, false}) {
    tail.first_step = steps.size();
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i] == early) steps.push_back(std::move(plan.steps[i]));
    }
  }
  plan.steps = std::move(steps);

  for (Tail::Screen& screen : tail.screens) {
    CellStep& layer = screen.layer;
    const int width = plan.buffers[layer.writes[0]].width;
    layer.writes[0] = layer.sinks[0].buffer = static_cast<int>(plan.buffers.size());
    plan.buffers.push_back({.height = layer.height,
                            .width = width,
                            .pixel_bytes = sizeof(float),
                            .margins = {.right = layer.width * layer.cell_pixels - width},
                            .pinned = true});
  }
  plan.tail = std::make_unique<Tail>(std::move(tail));
}

}  // namespace spotter::engine
