#include "engine/reuse/held_run.h"

#include <climits>
#include <cstring>
#include <map>
#include <utility>

#include "engine/kernels/denormals.h"
#include "engine/plan/chunks.h"
#include "engine/plan/copy_step.h"
#include "engine/plan/plan.h"
#include "engine/reuse/changes.h"
#include "engine/runtime/bars.h"

namespace spotter::engine {
namespace {

// One row in so many is searched for motion.
constexpr int kMotionRows = 4;
// In vector operations, for each column: to fetch what is held, compare it and take it on.
constexpr int kCostOfHolding = 26;

MemoryMap held_memory(const Plan& plan) {
  std::vector<bool> kept(plan.buffers.size());
  for (const Step* step : plan.steps_ahead) {
    for (const int buffer : step->writes) kept[buffer] = true;
  }
  return map_memory(plan, kept);
}

// The rough time of a step that is no layer, in vector operations.
std::int64_t cost_of(const Step& step) {
  return element_count(step.info.output_shape) + step.info.multiplications / kLanes;
}

}  // namespace

class HeldRun::State {
 public:
  State(std::shared_ptr<const Model> model, std::optional<Region> picture)
      : model_(std::move(model)),
        plan_(model_->plan()),
        arena_(plan_, held_memory(plan_)),
        results_(plan_, arena_),
        context_{plan_.buffers, arena_.origins(), team_},
        kernels_(cell_kernels(plan_.isa)),
        bars_(plan_),
        changes_(plan_.buffers.size()),
        input_(plan_.inputs[0].buffer) {
    assert(plan_.takes_pixels);
    const Buffer& input = plan_.buffers[input_];
    input_zones_ = &watch(input_, input.height, divide_up(input.width, kBlock), kBlock);
    rows_ = picture ? RowRange{picture->top, picture->bottom} : RowRange{0, input.height};
    motion_ = Mask(divide_up(input.height, kBlock), divide_up(input.width, kBlock));
    size_t staged = 0;
    for (const Step* step : plan_.steps_ahead) {
      const auto* layer = dynamic_cast<const CellStep*>(step);
      works_.push_back({step, layer, dynamic_cast<const CopyStep*>(step)});
      if (layer == nullptr) continue;
      size_t cell_bytes = 0;
      for (const Sink& sink : layer->sinks) {
        works_.back().zones = &watch(sink.buffer, layer->height, layer->width, layer->cell_pixels);
        cell_bytes += plan_.buffers[sink.buffer].pixel_bytes * layer->cell_pixels + 64;
      }
      lists_.resize(std::max(lists_.size(), layer->sinks.size()));
      staged = std::max(staged, cell_bytes * layer->chunk_cells());
    }
    staging_ = Tensor(DataType::u8, {static_cast<std::int64_t>(staged)});
  }

  void forget() { fresh_ = true; }
  Results& results() { return results_; }

  Mask& take_motion(const PixelBuffer& input, int levels) {
    motion_.clear();
    if (fresh_) return motion_;
    const Tolerance outliers_only{.far_band = levels};
    for (int y = rows_.first + kMotionRows / 2; y < rows_.end; y += kMotionRows) {
      take_input(input, y, outliers_only, nullptr);
      const Mask::Row blocks = motion_.row(y / kBlock);
      std::ranges::transform(changes_[input_].taken.row(y), blocks, blocks.begin(), std::bit_or());
    }
    return motion_;
  }

  double run(const PixelBuffer& input, const Tolerance& tolerance) {
    [[maybe_unused]] const FlushDenormals flush;
    const std::int64_t work = std::exchange(fresh_, false) ? run_all(input) : run_changed(input, tolerance);
    for (Changes& changes : changes_) {
      if (std::exchange(changes.extent, Changes::Extent::nothing) == Changes::Extent::some)
        changes.taken.clear();
    }
    results_.renew(false);
    return static_cast<double>(work) / std::max<std::int64_t>(whole_work_, 1);
  }

 private:
  struct Work {
    const Step* step = nullptr;
    const CellStep* layer = nullptr;  // the step, if it is one
    const CopyStep* copy = nullptr;
    Zones* zones = nullptr;  // of a layer
  };

  Zones& watch(int buffer, int height, int width, int cell_pixels) {
    changes_[buffer] = Changes(height, width, cell_pixels);
    line_.resize(std::max<size_t>(line_.size(), divide_up(width, 64)));
    const Mask empty(height, width);
    return zones_.try_emplace({height, width}, Zones{empty, empty, empty}).first->second;
  }

  Changes& changes_of(int buffer) { return changes_[root_of(plan_.buffers, buffer)]; }

  std::int64_t run_all(const PixelBuffer& input) {
    for (int y = 0; y < input.height; ++y) {
      std::memcpy(context_.origins[input_] + y * plan_.buffers[input_].row_bytes(),
                  input.data + y * input.row_stride, input.width * input.channels);
    }
    changes_[input_].renew();
    bars_.find_in(input_, context_);
    whole_work_ = 0;
    for (const Work& work : works_) {
      const int rows = bars_.run(*work.step, context_);
      whole_work_ += work.layer ? work.layer->cell_cost() * rows * work.layer->width : cost_of(*work.step);
      for (const int buffer : work.step->writes) changes_[buffer].renew();
    }
    return whole_work_;
  }

  std::int64_t run_changed(const PixelBuffer& input, const Tolerance& tolerance) {
    for (auto& [size, zones] : zones_) {
      cover(zones.near, tolerance.near);
      cover(zones.exact, tolerance.exact);
    }
    for (int y = rows_.first; y < rows_.end; ++y) take_input(input, y, tolerance, input_zones_);
    const auto has_changed = [&](int buffer) {
      return changes_of(buffer).extent != Changes::Extent::nothing;
    };
    std::int64_t done = 0;
    for (const auto [step, layer, copy, zones] : works_) {
      if (layer != nullptr) {
        done += run_layer(*layer, tolerance, *zones) *
                (layer->cell_cost() + kCostOfHolding * layer->sums->column_count());
      } else if (std::ranges::any_of(step->reads, has_changed)) {
        const bool in_parts = copy != nullptr && !copy->flips;
        if (!in_parts) step->run(context_);
        done += in_parts ? run_copy(*copy) : cost_of(*step);
        for (const int buffer : step->writes) changes_[buffer].renew();
      }
    }
    return done;
  }

  void cover(Mask& mask, std::span<const Region> regions) const {
    const Buffer& input = plan_.buffers[input_];
    mask.clear();
    for (const Region& region : regions) {
      mask.set(divide_down(region.top * mask.height(), input.height),
               divide_up(region.bottom * mask.height(), input.height),
               divide_down(region.left * mask.width(), input.width),
               divide_up(region.right * mask.width(), input.width));
    }
  }

  // Compares fresh cells with the held ones and takes on those past their dead band. Each run lies within one
  // word of the masks. Without zones, only the limit on one channel applies.
  void commit(int buffer, const Chunk& chunk, const CellList& held, const std::byte* fresh, int size,
              const Tolerance& tolerance, Zones* zones) {
    Slack slack{INT_MAX - 1, INT_MAX - 1, tolerance.far_band};
    if (zones != nullptr)
      slack = {tolerance.near_band * size / 8, tolerance.far_band * size / 8, tolerance.far_band};
    kernels_.compare(fresh, held, chunk.cells, size, slack, moves_);
    const CellBits taken = changes_[buffer].settle(chunk.runs, moves_, zones);
    kernels_.take(fresh, held, taken, size);
  }

  void take_input(const PixelBuffer& input, int y, const Tolerance& tolerance, Zones* zones) {
    const auto* row = reinterpret_cast<const std::byte*>(input.data + y * input.row_stride);
    const Grid grid{context_.origins[input_], plan_.buffers[input_].row_bytes(), kBlock * input.channels};
    const int size = static_cast<int>(grid.cell_bytes);
    const int whole = input.width / kBlock;
    for (int x = 0; x < whole; x += 64) {
      const Run run{y, x, std::min(whole - x, 64)};
      kernels_.list(grid, {&run, 1}, lists_[0]);
      commit(input_, {{&run, 1}, run.count}, lists_[0], row + x * size, size, tolerance, zones);
    }
    // The few pixels that are left have no dead band.
    const size_t rest = input.width % kBlock * input.channels;
    std::byte* held = grid.origin + y * grid.row_bytes + whole * size;
    if (rest == 0 || zones == nullptr || std::memcmp(row + whole * size, held, rest) == 0) return;
    std::memcpy(held, row + whole * size, rest);
    changes_[input_].mark_taken({y, whole, 1});
  }

  // Bytes go through the staging area to be compared. Anything else is taken on as it is.
  void run_chunk(const CellStep& layer, std::span<const Run> runs, const Tolerance& tolerance, Zones& zones) {
    Workbench& bench = Workbench::of_this_thread();
    const Chunk chunk = layer.locate(context_, runs, bench);
    const auto size_of_cell = [&](const Buffer& buffer) {
      return static_cast<int>(buffer.pixel_bytes) * layer.cell_pixels;
    };
    std::byte* staged = staging_.data();
    for (size_t i = 0; i < layer.sinks.size(); ++i) {
      const Buffer& buffer = plan_.buffers[layer.sinks[i].buffer];
      if (buffer.element != DataType::u8) {
        std::copy_n(chunk.outputs[i].at, chunk.cells + kSpareCells, lists_[i].at);
        continue;
      }
      // The held cells have long left the cache. They come back while the fresh ones are computed.
      const int size = size_of_cell(buffer);
      for (int at = 0; at < size; at += 64) {
        for (int cell = 0; cell < chunk.cells; ++cell)
          __builtin_prefetch(chunk.outputs[i].at[cell] + at, 1, 2);
      }
      const Run all{0, 0, chunk.cells};
      kernels_.list({staged, 0, size}, {&all, 1}, lists_[i]);
      staged += (size * chunk.cells + 63) / 64 * 64;
    }
    layer.compute({runs, chunk.cells, chunk.inputs, lists_.data()}, 0, layer.sums->blocks.size(), bench);
    for (size_t i = 0; i < layer.sinks.size(); ++i) {
      const int index = layer.sinks[i].buffer;
      const Buffer& buffer = plan_.buffers[index];
      if (buffer.element == DataType::u8) {
        commit(index, chunk, chunk.outputs[i], lists_[i].at[0], size_of_cell(buffer), tolerance, &zones);
      } else {
        for (const Run& run : runs) changes_[index].mark_taken(run);
      }
    }
  }

  // Gives the number of elements copied.
  std::int64_t run_copy(const CopyStep& step) {
    std::int64_t work = 0;
    for (const CopyStep::Piece& piece : step.pieces) {
      Changes& changes = changes_of(piece.from);
      if (changes.extent == Changes::Extent::nothing) continue;
      if (changes.extent == Changes::Extent::all || !piece.picture) {
        step.copy(context_, piece);
        work += cost_of(step) / std::ssize(step.pieces);
        continue;
      }
      for (int y = 0; y < changes.taken.height(); ++y) {
        Mask::for_each_stretch(changes.taken.row(y), [&](int first, int count) {
          const int x = first * changes.cell_pixels;
          const int pixels = std::min(count * changes.cell_pixels, plan_.buffers[piece.from].width - x);
          step.copy(context_, piece, {y, x, pixels});
          work += pixels * piece.picture->lanes.size;
        });
      }
    }
    return work;
  }

  void mark_readers(const Reader& reader, Mask& due) {
    const Source& source = reader.source;
    Changes& changes = changes_of(source.buffer);
    if (changes.extent == Changes::Extent::nothing) return;
    if (changes.extent == Changes::Extent::all || plan_.buffers[source.buffer].parent >= 0 ||
        source.step_y * source.step_x == 0) {
      return due.set(0, due.height(), 0, due.width());
    }
    changes.mark_readers(reader, due, line_);
  }

  // Gives the number of cells computed.
  std::int64_t run_layer(const CellStep& layer, const Tolerance& tolerance, Zones& zones) {
    zones.due.clear();
    for (const Sink& sink : layer.sinks) changes_[sink.buffer].mark_overdue(zones);
    for (const Reader& reader : layer.readers) mark_readers(reader, zones.due);
    for (const Padding& padding : layer.paddings) {
      if (padding.byte_buffer >= 0) mark_readers({{padding.byte_buffer, 0, 0}}, zones.due);
    }
    return for_each_chunk(layer, context_, zones.due,
                          [&](std::span<const Run> runs) { run_chunk(layer, runs, tolerance, zones); });
  }

  std::shared_ptr<const Model> model_;
  const Plan& plan_;
  Arena arena_;
  Results results_;
  Team team_{nullptr};
  Context context_;
  CellKernels kernels_;
  Bars bars_;
  std::vector<Work> works_;
  std::int64_t whole_work_ = 0;

  std::vector<Changes> changes_;  // for each buffer
  std::map<std::pair<int, int>, Zones> zones_;
  std::vector<std::uint64_t> line_;
  Tensor staging_;
  std::vector<CellList> lists_{1};
  Moves moves_{};
  int input_;
  RowRange rows_;  // of the input, that may change
  Zones* input_zones_ = nullptr;
  Mask motion_;
  bool fresh_ = true;
};

HeldRun::HeldRun(std::shared_ptr<const Model> model, std::optional<Region> picture)
    : state_(std::make_unique<State>(std::move(model), picture)) {}

HeldRun::~HeldRun() = default;

size_t HeldRun::bytes_for(const Model& model) { return held_memory(model.plan()).bytes; }

void HeldRun::forget() { state_->forget(); }

Mask& HeldRun::take_motion(const PixelBuffer& input, int levels) {
  return state_->take_motion(input, levels);
}

double HeldRun::run(const PixelBuffer& input, const Tolerance& tolerance) {
  return state_->run(input, tolerance);
}

Results& HeldRun::results() const { return state_->results(); }

}  // namespace spotter::engine
