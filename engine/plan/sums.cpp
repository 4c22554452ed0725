#include "engine/plan/sums.h"

namespace spotter::engine {
namespace {

// Two of them and the activations fit the second-level cache.
constexpr size_t kSliceBytes = 128 * 1024;

std::vector<DenseSums::Slice> slices_of(const DenseSums::Weights& block, size_t group_bytes) {
  const size_t groups = block.offsets.size();
  const size_t count =
      groups * group_bytes > 2 * kSliceBytes ? (groups * group_bytes - 1) / kSliceBytes + 1 : 1;
  std::vector<DenseSums::Slice> slices;
  for (size_t i = 0; i < count; ++i) {
    const size_t first = groups * i / count;
    const size_t end = groups * (i + 1) / count;
    slices.push_back({first, {}, (end - first) * group_bytes});
    for (size_t start = 0; const int own : block.groups) {
      slices.back().groups.push_back(
          static_cast<int>(std::clamp(end, start, start + own) - std::clamp(first, start, start + own)));
      start += own;
    }
  }
  return slices;
}

}  // namespace

std::vector<Block> blocks_of(int columns, int most) {
  std::vector<Block> blocks;
  for (int first = 0; first < columns; first += most)
    blocks.push_back({first, std::min(most, columns - first)});
  // A lone column is slow, since nothing shares its loads.
  if (most > 2 && columns > most && blocks.back().columns == 1) {
    --blocks.end()[-2].columns;
    blocks.back() = {columns - 2, 2};
  }
  return blocks;
}

void DenseSums::settle(const Buffers& buffers, std::span<const Reader> readers) {
  for (Weights& block : weights) {
    for (size_t reader = 0; reader < block.groups.size(); ++reader) {
      for (int i = 0; i < block.groups[reader]; ++i) {
        block.offsets.push_back(
            block.places[block.offsets.size()].in(buffers[readers[reader].source.buffer]));
      }
    }
    block.places = {};
    block.slices =
        slices_of(block, blocks[&block - weights.data()].columns * weight_bytes_per_column(block.product));
  }
}

DenseBlock DenseSums::slice_of(int block, const Slice& slice, const Chunk& chunk) const {
  const Weights& own = weights[block];
  const size_t columns = blocks[block].columns;
  return {slice.first_group == 0 ? own.data.get() : nullptr,
          own.data.get() + columns * (64 + slice.first_group * weight_bytes_per_column(own.product)),
          own.offsets.data() + slice.first_group,
          slice.groups,
          slice.bytes,
          block == 0 && slice.first_group == 0 ? chunk.prefetches : nullptr};
}

void DenseSums::compute(int block, const Chunk& chunk, Tile& tile) const {
  const Weights& own = weights[block];
  for (const Slice& slice : own.slices) {
    own.kernel(slice_of(block, slice, chunk), chunk.inputs, chunk.cells, tile);
  }
}

void DenseSums::fuse(Isa isa, const Finish& finish) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    weights[i].fused = fused_kernel(isa, weights[i].product, blocks[i].columns, weights[i].groups, finish);
  }
}

bool DenseSums::compute_fused(int block, const Chunk& chunk, const Finish& finish) const {
  const Weights& own = weights[block];
  if (own.fused == nullptr) return false;
  own.fused(slice_of(block, own.slices[0], chunk), chunk.inputs, chunk.cells, finish,
            blocks[block].first_column, chunk.outputs[0]);
  return true;
}

void ChannelwiseSums::settle(const Buffers& buffers, std::span<const Reader> readers) {
  for (Column& column : columns) {
    const Source& source = readers[column.reader].source;
    const Buffer& buffer = buffers[source.buffer];
    column.offset = column.place.in(buffer);
    column.bytes = buffer.element != DataType::f32;
    column.window = {window.height, window.width, column.tap_rows * buffer.row_bytes(),
                     column.tap_pixels * buffer.pixel_bytes, source.step_x * buffer.pixel_bytes};
  }
  blocks = blocks_of(static_cast<int>(columns.size()), isa >= Isa::avx512 ? kMaxColumns : 2);
  walks_rows = true;
}

bool ChannelwiseSums::follows(int column) const {
  const Column& before = columns[column - 1];
  return columns[column].reader == before.reader &&
         columns[column].offset == before.offset + (before.bytes ? kLanes : 4 * kLanes);
}

void DepthwiseSums::settle(const Buffers& buffers, std::span<const Reader> readers) {
  ChannelwiseSums::settle(buffers, readers);
  kernels_.resize(columns.size());
  for (const auto [first, count] : blocks) {
    for (int i = first; i < first + count; i += kernels_[i].columns) {
      int adjacent = 1;
      while (i + adjacent < first + count && follows(i + adjacent)) ++adjacent;
      kernels_[i] = depthwise_kernel(isa, product, columns[i].window, adjacent);
    }
  }
}

void DepthwiseSums::compute(int block, const Chunk& chunk, Tile& tile) const {
  const auto [first, count] = blocks[block];
  for (int i = first; i < first + count; i += kernels_[i].columns) {
    const Column& column = columns[i];
    kernels_[i].run(column.window, weights.get() + i * column_bytes, chunk.inputs[column.reader],
                    column.offset, chunk.runs, tile.columns + (i - first));
  }
}

void WindowSums::settle(const Buffers& buffers, std::span<const Reader> readers) {
  ChannelwiseSums::settle(buffers, readers);
  taps_.resize(readers.size());
  for (const Column& column : columns) {
    auto& taps = taps_[column.reader];
    for (int tap = static_cast<int>(taps.size()); tap < window.height * window.width; ++tap) {
      taps.push_back(tap / window.width * column.window.row_step +
                     tap % window.width * column.window.tap_step);
    }
  }
}

void WindowSums::compute(int block, const Chunk& chunk, Tile& tile) const {
  for (int i = 0; i < blocks[block].columns; ++i) {
    const Column& column = columns[blocks[block].first_column + i];
    window_sum_kernel(isa, column.bytes)(taps_[column.reader], chunk.inputs[column.reader], column.offset,
                                         chunk.cells, tile.columns[i]);
  }
}

// A block is a stretch of columns that follow each other in the input too.
void WindowMaximum::settle(const Buffers& buffers, std::span<const Reader> readers) {
  WindowSums::settle(buffers, readers);
  blocks.clear();
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (i == 0 || !follows(i)) blocks.push_back({i, 0});
    ++blocks.back().columns;
  }
}

void WindowMaximum::compute(int block, const Chunk& chunk, Tile& /*tile*/) const {
  const auto [first, count] = blocks[block];
  const Column& column = columns[first];
  const size_t size = column.bytes ? kLanes : 4 * kLanes;
  window_max_kernel(isa, column.bytes)(taps_[column.reader], chunk.inputs[column.reader], column.offset,
                                       count * size, chunk.cells, chunk.outputs[0], first * size);
}

void BlendSums::settle(const Buffers& buffers, std::span<const Reader> readers) {
  ChannelwiseSums::settle(buffers, readers);
  const auto scaled = [](std::vector<Blend> blends, std::ptrdiff_t step) {
    for (Blend& blend : blends) {
      blend.first *= static_cast<std::int32_t>(step);
      blend.second *= static_cast<std::int32_t>(step);
    }
    return blends;
  };
  readers_.resize(readers.size());
  for (const Column& column : columns) {
    readers_[column.reader] = {scaled(ys, column.window.row_step), scaled(xs, column.window.tap_step)};
  }
}

void BlendSums::compute(int block, const Chunk& chunk, Tile& tile) const {
  for (int i = 0; i < blocks[block].columns; ++i) {
    const Column& column = columns[blocks[block].first_column + i];
    const InBytes& blends = readers_[column.reader];
    float* sums = tile.columns[i];
    for (const Run& run : chunk.runs) {
      blend_kernel(isa, column.bytes)(chunk.inputs[column.reader].at[0] + column.offset, blends.ys[run.y],
                                      std::span(blends.xs).subspan(run.x, run.count), sums);
      sums += run.count * kLanes;
    }
  }
}

}  // namespace spotter::engine
