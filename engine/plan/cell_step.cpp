#include "engine/plan/cell_step.h"

#include <algorithm>
#include <cstring>

#include "engine/kernels/denormals.h"

namespace spotter::engine {
namespace {

// Below this many vector operations, handing work to another core takes longer than doing it.
constexpr std::int64_t kWorthSharing = 12'000;
// A multiple of every kernel's number of cells in registers.
constexpr int kCellsInStep = 24;
constexpr int kCellsAhead = 64;
// Of the second-level cache, about.
constexpr std::int64_t kCachedBytes = 1 << 20;

// Visits the margins as stretches of bytes, each of which starts at a pixel.
template <typename Fill>
void for_each_margin(const Buffer& buffer, std::byte* origin, const Fill& fill) {
  const std::int64_t row = buffer.row_bytes();
  const std::int64_t left = buffer.margins.left * buffer.pixel_bytes;
  const std::int64_t right = buffer.margins.right * buffer.pixel_bytes;
  for (int y = -buffer.margins.top; y < 0; ++y) fill(origin - left + y * row, row);
  fill(origin - left, left);
  if (left + right > 0) {
    for (int y = 1; y < buffer.height; ++y) fill(origin + y * row - left - right, left + right);
  }
  fill(origin + buffer.height * row - left - right, right);
  for (int y = 0; y < buffer.margins.bottom; ++y) fill(origin - left + (buffer.height + y) * row, row);
}

}  // namespace

Workbench& Workbench::of_this_thread() {
  thread_local const auto bench = std::make_unique<Workbench>();
  return *bench;
}

int CellStep::add_reader(const Source& source, const Reach& reach) {
  const auto found = std::ranges::find(readers, source, &Reader::source);
  if (found == readers.end()) {
    readers.push_back({source, reach});
    reads.push_back(source.buffer);
    return static_cast<int>(readers.size()) - 1;
  }
  const Reach old = found->reach;
  found->reach = {std::min(old.top, reach.top), std::min(old.left, reach.left),
                  std::max(old.bottom, reach.bottom), std::max(old.right, reach.right)};
  return static_cast<int>(found - readers.begin());
}

void CellStep::keep_only(const std::vector<bool>& needed_buffers) {
  std::erase_if(sinks, [&](const Sink& sink) { return !needed_buffers[sink.buffer]; });
  std::erase_if(writes, [&](int buffer) { return !needed_buffers[buffer]; });
}

void CellStep::settle(const Buffers& buffers) {
  kernels_ = cell_kernels(isa);
  sums->settle(buffers, readers);
  for (Padding& padding : paddings) {
    const std::vector<std::byte> pixel = padding.pattern;
    while (!pixel.empty() && std::ssize(padding.pattern) < buffers[padding.buffer].row_bytes()) {
      padding.pattern.insert(padding.pattern.end(), pixel.begin(), pixel.end());
    }
  }
  const int columns = sums->column_count();
  cell_cost_ = operations;
  for (Sink& sink : sinks) {
    for (size_t i = 0; i < sink.finish.stages.size(); ++i) {
      Stage& stage = sink.finish.stages[i];
      for (auto& column : stage.columns)
        column += sink.operands[i].in(buffers[readers[stage.list].source.buffer]);
    }
    if (!sink.finish.stages.empty()) sink.kernel = finish_kernel(isa, sink.finish);
    cell_cost_ += columns * (3 + 3 * std::ssize(sink.finish.stages));
    const std::string type(stored_name(buffers[sink.buffer].element));
    if (!info.output_type.ends_with(type)) info.output_type += (info.output_type.empty() ? "" : "+") + type;
  }
  if (sinks.size() == 1 && sinks[0].kernel != nullptr) sums->fuse(isa, sinks[0].finish);
  streams_ = buffers[readers[0].source.buffer].bytes() + buffers[sinks[0].buffer].bytes() > kCachedBytes;
  // Sums should stay in the first-level cache, unless that means fetching large weights again and again.
  const bool heavy = info.weight_bytes > 256 * 1024;
  chunk_cells_ =
      heavy ? 240 : kMaxCells / std::min(sums->blocks[0].columns, kMaxColumns) / kCellsInStep * kCellsInStep;
  if (sums->walks_rows && width <= chunk_cells_ * 5 / 3 && width <= kMaxCells) {
    chunk_cells_ = std::max(1, chunk_cells_ / width) * width;
  }
}

void CellStep::fill_margins(const Context& context) const {
  for (const Padding& padding : paddings) {
    for_each_margin(context.buffers[padding.buffer], context.origins[padding.buffer],
                    [&](std::byte* to, size_t size) {
                      if (padding.byte_buffer >= 0) {
                        std::fill_n(to, size, *context.origins[padding.byte_buffer]);
                      } else {
                        std::memcpy(to, padding.pattern.data(), size);
                      }
                    });
  }
}

Chunk CellStep::locate(const Context& context, std::span<const Run> runs, Workbench& bench) const {
  if (bench.inputs.size() < readers.size()) bench.inputs.resize(readers.size());
  if (bench.outputs.size() < sinks.size()) bench.outputs.resize(sinks.size());
  const auto list = [&](const Source& source, CellList& cells) {
    const Buffer& buffer = context.buffers[source.buffer];
    kernels_.list({context.origins[source.buffer], buffer.row_bytes(), source.step_x * buffer.pixel_bytes,
                   source.step_y, source.shift_y, source.shift_x},
                  runs, cells);
  };
  for (size_t i = 0; i < readers.size(); ++i) list(readers[i].source, bench.inputs[i]);
  for (size_t i = 0; i < sinks.size(); ++i) list({sinks[i].buffer, 1, cell_pixels}, bench.outputs[i]);
  int cells = 0;
  for (const Run& run : runs) cells += run.count;
  return {runs, cells, bench.inputs.data(), bench.outputs.data()};
}

void CellStep::compute(const Chunk& chunk, size_t first_block, size_t last_block, Workbench& bench) const {
  peak ? compute_peaks(chunk, bench) : compute_blocks(chunk, first_block, last_block, bench);
}

void CellStep::compute_peaks(const Chunk& chunk, Workbench& bench) const {
  const std::int64_t cell_bytes = peak->pixel_bytes * cell_pixels;
  bench.staged.resize(
      std::max<size_t>(bench.staged.size(), chunk.cells * cell_bytes / sizeof(float) + kLanes));
  auto* staged = reinterpret_cast<std::byte*>(bench.staged.data());
  staged += -reinterpret_cast<std::uintptr_t>(staged) % 64;
  const Run all{0, 0, chunk.cells};
  kernels_.list({staged, 0, cell_bytes}, {&all, 1}, bench.staged_cells);
  compute_blocks({chunk.runs, chunk.cells, chunk.inputs, &bench.staged_cells}, 0, sums->blocks.size(), bench);
  for (int first = 0; const Run& run : chunk.runs) {
    kernels_.peaks(staged + first * cell_bytes + peak->first_byte, run.count * cell_pixels, peak->pixel_bytes,
                   peak->values, reinterpret_cast<float*>(chunk.outputs->at[first]));
    first += run.count;
  }
}

void CellStep::compute_blocks(const Chunk& chunk, size_t first_block, size_t last_block,
                              Workbench& bench) const {
  for (size_t block = first_block; block < last_block; ++block) {
    if (sums->compute_fused(static_cast<int>(block), chunk, sinks[0].finish)) continue;
    sums->compute(static_cast<int>(block), chunk, bench.sums);
    const auto [first_column, columns] = sums->blocks[block];
    for (size_t i = 0; i < sinks.size() && sinks[i].kernel != nullptr; ++i) {
      sinks[i].kernel(sinks[i].finish, {bench.sums, bench.scratch, first_column, columns, chunk.cells,
                                        chunk.inputs, chunk.outputs[i]});
    }
  }
}

// A layer reads and writes in turns, so the processor's own prefetching leaves the memory idle while it sums.
Prefetches CellStep::prefetches_for(const Context& context, const Chunk& chunk) const {
  const auto& [source, reach] = readers[0];
  const Buffer& from = context.buffers[source.buffer];
  const std::int64_t step = from.pixel_bytes * source.step_x >> source.shift_x;
  const Prefetch output{chunk.outputs[0].at[0], context.buffers[sinks[0].buffer].pixel_bytes * cell_pixels};
  // Only the dense kernels prefetch as they go.
  for (std::int64_t at = 0; sums->walks_rows && at < chunk.cells * output.per_cell; at += 64)
    __builtin_prefetch(output.from + at, 1, 2);
  return {Prefetch{chunk.inputs[0].at[0] + reach.bottom * from.row_bytes() + kCellsAhead * step, step},
          output};
}

void CellStep::run_except(const Context& context, std::span<const RowRange> skipped) const {
  fill_margins(context);
  int rows = height;
  for (const RowRange& range : skipped) rows -= range.size();
  const auto in_picture = [&](Run run) {
    for (const RowRange& range : skipped) run.y += run.y >= range.first ? range.size() : 0;
    return run;
  };
  const std::int64_t cells = std::int64_t{rows} * width;
  const int blocks = static_cast<int>(sums->blocks.size());
  const int members = cells * cell_cost_ < kWorthSharing ? 1 : context.team.size();
  // Cores share a small picture by its channels, so that each fetches only a part of the weights.
  const bool by_blocks = members > 1 && blocks >= members && !peak &&
                         (cells < kCellsInStep * members || (cells <= 240 && info.weight_bytes > 64 * 1024));
  const int bands = by_blocks ? std::min(blocks, 4 * members) : 1;
  const int pieces =
      members == 1 || by_blocks
          ? 1
          : static_cast<int>(std::clamp<std::int64_t>(cells / chunk_cells_ / members, 1, 4)) * members;
  const int grain = sums->walks_rows && rows >= pieces ? width : 6;
  const std::int64_t size = (cells + pieces * grain - 1) / (pieces * grain) * grain;

  context.team.share(static_cast<int>((cells + size - 1) / size) * bands, [&](int part, int) {
    [[maybe_unused]] const FlushDenormals flush;
    Workbench& bench = Workbench::of_this_thread();
    const std::int64_t first = part / bands * size;
    const int first_block = blocks * (part % bands) / bands;
    const int last_block = blocks * (part % bands + 1) / bands;
    Run run{static_cast<int>(first / width), static_cast<int>(first % width), 0};
    for (std::int64_t left = std::min(size, cells - first); left > 0;) {
      size_t count = 0;
      // A small rest goes with the last chunk.
      int room = left <= std::min(chunk_cells_ * 4 / 3, kMaxCells) ? static_cast<int>(left) : chunk_cells_;
      for (left -= room; room > 0; room -= run.count) {
        run.x += run.count;
        if (run.x == width) run = {run.y + 1, 0, 0};
        run.count = std::min(room, width - run.x);
        bench.runs[count++] = in_picture(run);
      }
      Chunk chunk = locate(context, {bench.runs, count}, bench);
      Prefetches prefetches;
      if (streams_) chunk.prefetches = &(prefetches = prefetches_for(context, chunk));
      compute(chunk, first_block, last_block, bench);
    }
  });
}

}  // namespace spotter::engine
