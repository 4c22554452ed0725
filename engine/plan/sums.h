#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/kernels/channelwise.h"
#include "engine/kernels/fused.h"
#include "engine/plan/buffer.h"

// The first half of a layer: from the cells of its inputs to a tile of sums.
namespace spotter::engine {

// How a layer's cells lie over a buffer that it reads: cell (y, x) is at the pixel in row
// y * step_y >> shift_y and column x * step_x >> shift_x. With a shift, step_x is 1.
struct Source {
  int buffer = 0;
  int step_y = 1;
  int step_x = 1;
  int shift_y = 0;
  int shift_x = 0;

  auto operator<=>(const Source&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

// The first and the last row and column that a cell reads, from its own pixel.
struct Reach {
  int top = 0;
  int left = 0;
  int bottom = 0;
  int right = 0;
};

struct Reader {
  Source source;
  Reach reach;
};

struct Block {
  int first_column = 0;
  int columns = 0;
};

std::vector<Block> blocks_of(int columns, int most);

// The cells that are in hand.
struct Chunk {
  std::span<const Run> runs;
  int cells;
  const CellList* inputs;        // for each reader
  const CellList* outputs;       // for each sink
  const Prefetches* prefetches;  // or null
};

class Sums {
 public:
  virtual ~Sums() = default;
  virtual void settle(const Buffers& buffers, std::span<const Reader> readers) = 0;
  virtual void compute(int block, const Chunk& chunk, Tile& tile) const = 0;
  // A layer's only finish may take the sums straight from the registers. The second gives whether it did.
  virtual void fuse(Isa /*isa*/, const Finish& /*finish*/) {}
  virtual bool compute_fused(int /*block*/, const Chunk& /*chunk*/, const Finish& /*finish*/) const {
    return false;
  }

  int column_count() const { return blocks.back().first_column + blocks.back().columns; }

  std::vector<Block> blocks;
  bool walks_rows = false;  // each run has a cost of its own
};

// Convolutions and matrix products. Each block has groups from each of the first readers.
class DenseSums : public Sums {
 public:
  // Some of a block's groups, so few that their weights stay in the cache from cell to cell.
  struct Slice {
    size_t first_group = 0;
    std::vector<int> groups;
    size_t bytes = 0;
  };

  struct Weights {
    Product product = Product::floats;
    DenseKernel kernel = nullptr;
    FusedKernel fused = nullptr;
    std::shared_ptr<const std::byte> data;  // the initial sums, then the groups' weights
    size_t bytes = 0;
    std::vector<int> groups;
    std::vector<Place> places;
    std::vector<std::int32_t> offsets;
    std::vector<Slice> slices;
  };

  void settle(const Buffers& buffers, std::span<const Reader> readers) override;
  void compute(int block, const Chunk& chunk, Tile& tile) const override;

  void fuse(Isa isa, const Finish& finish) override;
  bool compute_fused(int block, const Chunk& chunk, const Finish& finish) const override;

  std::vector<Weights> weights;  // for each block

 private:
  DenseBlock slice_of(int block, const Slice& slice, const Chunk& chunk) const;
};

// A window in pixels of a view, which a source's steps turn into pixels of its buffer.
struct Window2d {
  int height = 1;
  int width = 1;
  int stride_y = 1;
  int stride_x = 1;
  int dilation_y = 1;
  int dilation_x = 1;
  Margins pads;
};

// Layers in which each column of the output has one column of the input.
class ChannelwiseSums : public Sums {
 public:
  struct Column {
    int reader = 0;
    Place place;  // of the window's first tap
    int tap_rows = 1;
    int tap_pixels = 1;

    std::ptrdiff_t offset = 0;
    bool bytes = false;
    DepthwiseWindow window{};
  };

  void settle(const Buffers& buffers, std::span<const Reader> readers) override;

  Isa isa = Isa::portable;
  Window2d window;
  std::vector<Column> columns;

 protected:
  // In the input, the column comes straight after the one before it.
  bool follows(int column) const;
};

class DepthwiseSums : public ChannelwiseSums {
 public:
  void settle(const Buffers& buffers, std::span<const Reader> readers) override;
  void compute(int block, const Chunk& chunk, Tile& tile) const override;

  DepthwiseProduct product = DepthwiseProduct::floats;
  std::shared_ptr<const std::byte> weights;
  size_t column_bytes = 0;

 private:
  std::vector<DepthwiseKernel> kernels_;
};

// The sum over the window, which with one tap is the input itself.
class WindowSums : public ChannelwiseSums {
 public:
  void settle(const Buffers& buffers, std::span<const Reader> readers) override;
  void compute(int block, const Chunk& chunk, Tile& tile) const override;

 protected:
  std::vector<std::vector<std::int32_t>> taps_;  // for each reader
};

// The maximum over the window, which with one tap is a copy. It goes straight to the one sink.
class WindowMaximum : public WindowSums {
 public:
  void settle(const Buffers& buffers, std::span<const Reader> readers) override;
  void compute(int block, const Chunk& chunk, Tile& tile) const override;
};

// Bilinear interpolation. Every cell of a reader is its first pixel.
class BlendSums : public ChannelwiseSums {
 public:
  void settle(const Buffers& buffers, std::span<const Reader> readers) override;
  void compute(int block, const Chunk& chunk, Tile& tile) const override;

  // In pixels, for each row and column of the output.
  std::vector<Blend> ys;
  std::vector<Blend> xs;

 private:
  struct InBytes {
    std::vector<Blend> ys;
    std::vector<Blend> xs;
  };
  std::vector<InBytes> readers_;
};

}  // namespace spotter::engine
