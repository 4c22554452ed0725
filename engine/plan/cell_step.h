#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/kernels/cells.h"
#include "engine/kernels/finish.h"
#include "engine/plan/step.h"
#include "engine/plan/sums.h"

namespace spotter::engine {

// One of a layer's results.
struct Sink {
  int buffer = 0;
  Finish finish;                  // with no stages if the sums write the result themselves
  std::vector<Place> operands;    // for each stage, what settle() adds to its columns
  std::vector<int> used_lanes;    // of a pixel
  bool clips_low_values = false;  // a byte of 0 is out of range, and not where an activation ends
  FinishKernel kernel = nullptr;
};

// What the margins of a buffer must hold while a layer reads it.
struct Padding {
  int buffer = 0;
  std::vector<std::byte> pattern;  // one pixel, and after settle() a whole row
  int byte_buffer = -1;            // if set, the value is that buffer's first byte instead
};

// Stands in for a layer's one sink of floats, and keeps only the largest of some of each pixel's values.
struct Peak {
  std::int64_t pixel_bytes = 0;  // of the sink that it stands in for
  std::int64_t first_byte = 0;
  int values = 0;
};

// The end is exclusive.
struct RowRange {
  int first = 0;
  int end = 0;

  int size() const { return std::max(end - first, 0); }
};

// The memory in which a thread works on a chunk.
struct Workbench {
  Tile sums;
  Tile scratch;
  Run runs[kMaxCells];
  std::vector<CellList> inputs;
  std::vector<CellList> outputs;
  CellList staged_cells;
  std::vector<float> staged;

  static Workbench& of_this_thread();
};

// A layer: sums, then each sink's finish, for any set of cells.
class CellStep : public Step {
 public:
  // The reader's index, which is an existing one's if they have the same source.
  int add_reader(const Source& source, const Reach& reach);

  void keep_only(const std::vector<bool>& needed_buffers) override;
  void settle(const Buffers& buffers) override;
  void run(const Context& context) const override { run_except(context, {}); }
  // `skipped` is in order.
  void run_except(const Context& context, std::span<const RowRange> skipped) const;

  // The parts of run(), for a caller that picks the cells.
  void fill_margins(const Context& context) const;
  // Points the bench's lists at the cells of `runs`, of which there are at most chunk_cells().
  Chunk locate(const Context& context, std::span<const Run> runs, Workbench& bench) const;
  void compute(const Chunk& chunk, size_t first_block, size_t last_block, Workbench& bench) const;
  int chunk_cells() const { return chunk_cells_; }
  // The rough time of a cell, in vector operations.
  std::int64_t cell_cost() const { return cell_cost_; }

  Isa isa = Isa::portable;
  int height = 0;
  int width = 0;  // in cells
  int cell_pixels = 1;
  std::int64_t operations = 0;  // on vectors, for the sums of one cell
  std::shared_ptr<Sums> sums;
  std::vector<Reader> readers;
  std::vector<Padding> paddings;
  std::vector<Sink> sinks;
  std::optional<Peak> peak;

 private:
  void compute_blocks(const Chunk& chunk, size_t first_block, size_t last_block, Workbench& bench) const;
  void compute_peaks(const Chunk& chunk, Workbench& bench) const;
  Prefetches prefetches_for(const Context& context, const Chunk& chunk) const;

  CellKernels kernels_{};
  int chunk_cells_ = 0;
  bool streams_ = false;  // its tensors do not fit the cache
  std::int64_t cell_cost_ = 0;
};

}  // namespace spotter::engine
