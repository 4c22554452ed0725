#include "engine/reuse/held_run.h"

#include <cstring>
#include <map>
#include <utility>

#include "engine/kernels/denormals.h"
#include "engine/plan/cell_step.h"
#include "engine/plan/copy_step.h"
#include "engine/plan/plan.h"

namespace spotter::engine {
namespace {

// One row in so many is searched for motion.
constexpr int kMotionRows = 4;

int divide_down(int a, int b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }
int divide_up(int a, int b) { return divide_down(a + b - 1, b); }

MemoryMap held_memory(const Plan& plan) {
  return map_memory(plan, std::vector<bool>(plan.buffers.size(), true));
}

}  // namespace

// What is known of a buffer, cell by cell.
struct Changes {
  enum class Extent { nothing, some, all };

  Extent extent = Extent::nothing;
  int cell_pixels = 1;
  Mask taken;  // in this run, where the extent is `some`
  Mask stale;  // the dead band has kept a difference back
};

class HeldRun::State {
 public:
  explicit State(std::shared_ptr<const Model> model)
      : model_(std::move(model)),
        plan_(model_->plan()),
        arena_(plan_, held_memory(plan_)),
        outputs_(arena_.tensors(plan_.outputs, plan_.output_types)),
        context_{plan_.buffers, arena_.origins(), team_},
        commit_(cell_kernels(plan_.isa).commit),
        changes_(plan_.buffers.size()),
        input_(plan_.inputs[0].buffer) {
    assert(plan_.takes_pixels);
    const Buffer& input = plan_.buffers[input_];
    watch(input_, input.height, divide_up(input.width, kBlock), kBlock);
    motion_ = Mask(divide_up(input.height, kBlock), divide_up(input.width, kBlock));
    size_t staged = 0;
    for (const auto& step : plan_.steps) {
      const auto* layer = dynamic_cast<const CellStep*>(step.get());
      layers_.push_back(layer);
      whole_work_ += work_of(*step, layer);
      if (layer == nullptr) continue;
      size_t cell_bytes = 0;
      for (const Sink& sink : layer->sinks) {
        watch(sink.buffer, layer->height, layer->width, layer->cell_pixels);
        cell_bytes += plan_.buffers[sink.buffer].pixel_bytes * layer->cell_pixels + 64;
      }
      staged = std::max(staged, cell_bytes * layer->chunk_cells());
    }
    staging_ = Tensor(DataType::u8, {static_cast<std::int64_t>(staged)});
  }

  void forget() { fresh_ = true; }
  std::span<const Tensor> outputs() const { return outputs_; }

  Mask& take_motion(const PixelBuffer& input, int levels) {
    motion_.clear();
    if (fresh_) return motion_;
    Changes& changes = changes_[input_];
    for (int y = kMotionRows / 2; y < input.height; y += kMotionRows) {
      take_input(input, y, 0, changes.taken.width(), levels);
      std::ranges::transform(changes.taken.row(y), motion_.row(y / kBlock), motion_.row(y / kBlock).begin(),
                             std::bit_or());
    }

    return motion_;
  }

  double run(const PixelBuffer& input, int dead_band, std::span<const Region> exact) {
    [[maybe_unused]] const FlushDenormals flush;
    dead_band_ = dead_band;
    regions_ = exact;
    for (auto& [size, scratch] : scratches_) scratch.has_regions = false;
    run_input(input);
    std::int64_t work = 0;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      const Step& step = *plan_.steps[i];
      const bool touched =
          fresh_ || std::ranges::any_of(step.reads, [&](int buffer) {
            return changes_[root_of(plan_.buffers, buffer)].extent != Changes::Extent::nothing;
          });
      if (layers_[i] != nullptr && !fresh_) {
        if (touched || !regions_.empty()) work += run_layer(*layers_[i]) * layers_[i]->cell_cost();
      } else if (const auto* copy = dynamic_cast<const CopyStep*>(&step);
                 copy != nullptr && touched && !fresh_ && !copy->flips) {
        work += run_copy(*copy);
      } else if (touched) {
        step.run(context_);
        for (const int buffer : step.writes) renew(buffer);
        work += work_of(step, layers_[i]);
      }
    }
    for (Changes& changes : changes_) {
      if (std::exchange(changes.extent, Changes::Extent::nothing) == Changes::Extent::some)
        changes.taken.clear();
    }
    fresh_ = false;
    return static_cast<double>(work) / std::max<std::int64_t>(whole_work_, 1);
  }

 private:
  // For the layers whose pictures have one size.
  struct Scratch {
    Mask due;
    Mask regions;
    bool has_regions = false;
  };

  static std::int64_t work_of(const Step& step, const CellStep* layer) {
    if (layer != nullptr) return std::int64_t{layer->height} * layer->width * layer->cell_cost();
    return element_count(step.info.output_shape) + step.info.multiplications / kLanes;
  }

  void watch(int buffer, int height, int width, int cell_pixels) {
    changes_[buffer] = {
        .cell_pixels = cell_pixels, .taken = Mask(height, width), .stale = Mask(height, width)};
    scratches_.try_emplace({height, width}, Scratch{Mask(height, width), Mask(height, width)});
    line_.resize(std::max<size_t>(line_.size(), divide_up(width, 64)));
  }

  void renew(int buffer) {
    changes_[buffer].extent = Changes::Extent::all;
    changes_[buffer].taken.clear();
    changes_[buffer].stale.clear();
  }

  Scratch& scratch_for(int height, int width) {
    Scratch& scratch = scratches_.at({height, width});
    if (std::exchange(scratch.has_regions, true)) return scratch;
    const Buffer& input = plan_.buffers[input_];
    scratch.regions.clear();
    for (const Region& region : regions_) {
      scratch.regions.set(
          divide_down(region.top * height, input.height), divide_up(region.bottom * height, input.height),
          divide_down(region.left * width, input.width), divide_up(region.right * width, input.width));
    }
    return scratch;
  }

  // Compares fresh cells of one row, all within one word of the masks, with the held ones.
  void commit(int buffer, const Run& run, const std::byte* fresh, size_t cell_bytes, int dead_band) {
    Changes& changes = changes_[buffer];
    const Buffer& held = plan_.buffers[buffer];
    std::byte* to =
        context_.origins[buffer] + run.y * held.row_bytes() + run.x * changes.cell_pixels * held.pixel_bytes;
    const Commit result = commit_(fresh, to, run.count, cell_bytes, dead_band);
    const int shift = run.x % 64;
    std::uint64_t& stale = changes.stale.row(run.y)[run.x / 64];
    stale = (stale & ~(~std::uint64_t{0} >> (64 - run.count) << shift)) | (result.different & ~result.taken)
                                                                              << shift;
    changes.taken.row(run.y)[run.x / 64] |= result.taken << shift;
    if (result.taken != 0) changes.extent = Changes::Extent::some;
  }

  void take_input(const PixelBuffer& input, int y, int first, int end, int dead_band) {
    const auto* row = reinterpret_cast<const std::byte*>(input.data + y * input.row_stride);
    const int whole = input.width / kBlock;
    for (int x = first, count = 0; x < end; x += count) {
      count = x < whole ? std::min({end, whole, (x | 63) + 1}) - x : 1;
      const int pixels = x < whole ? kBlock : input.width % kBlock;
      commit(input_, {y, x, count}, row + x * kBlock * input.channels, pixels * input.channels, dead_band);
    }
  }

  void run_input(const PixelBuffer& input) {
    Changes& changes = changes_[input_];
    Mask& regions = scratch_for(input.height, changes.taken.width()).regions;
    for (int y = 0; y < input.height; ++y) {
      if (fresh_) {
        std::memcpy(context_.origins[input_] + y * plan_.buffers[input_].row_bytes(),
                    input.data + y * input.row_stride, input.width * input.channels);
        continue;
      }
      take_input(input, y, 0, changes.taken.width(), dead_band_);
      Mask::for_each_stretch(regions.row(y),
                             [&](int x, int count) { take_input(input, y, x, x + count, 0); });
    }
    if (fresh_) renew(input_);
  }

  // Marks the cells that read a pixel which was taken on.
  void mark_readers(const Reader& reader, Mask& due) {
    const auto [buffer, step_y, step_x, shift_y, shift_x] = reader.source;
    Changes& changes = changes_[root_of(plan_.buffers, buffer)];
    if (changes.extent == Changes::Extent::nothing) return;
    if (changes.extent == Changes::Extent::all || plan_.buffers[buffer].parent >= 0 || step_y * step_x == 0) {
      return due.set(0, due.height(), 0, due.width());
    }
    const Mask::Row line(line_.data(), changes.taken.row(0).size());
    const Reach reach = reader.reach;
    const int pixels = changes.cell_pixels;
    const bool one_to_one = reach.left == 0 && reach.right == pixels - 1 && step_x == pixels &&
                            shift_x == 0 && changes.taken.width() == due.width();
    for (int y = 0; y < due.height(); ++y) {
      const Mask::Row row = due.row(y);
      const Mask::Row into = one_to_one ? row : line;
      if (!one_to_one) std::ranges::fill(line, 0);
      const int origin = y * step_y >> shift_y;
      for (int from = std::max(origin + reach.top, 0);
           from <= std::min(origin + reach.bottom, changes.taken.height() - 1); ++from) {
        std::ranges::transform(changes.taken.row(from), into, into.begin(), std::bit_or());
      }
      if (one_to_one) continue;
      Mask::for_each_stretch(line, [&, step = step_x, shift = shift_x](int first, int count) {
        const int left = std::max(first * pixels - reach.right, 0) << shift;
        const int right = std::max((first + count) * pixels - reach.left, 0) << shift;
        if (step == 1) return Mask::set(row, left, std::min(right, due.width()));
        Mask::set(row, divide_up(left, step), std::min(divide_up(right, step), due.width()));
      });
    }
  }

  // Bytes go through the staging area to be compared. Anything else is taken on as it is.
  void run_chunk(const CellStep& layer, std::span<const Run> runs, int dead_band) {
    Workbench& bench = Workbench::of_this_thread();
    const Chunk chunk = layer.locate(context_, runs, bench);
    const auto for_each_sink = [&](const auto& visit) {
      std::byte* staged = staging_.data();
      for (size_t i = 0; i < layer.sinks.size(); ++i) {
        const Buffer& buffer = plan_.buffers[layer.sinks[i].buffer];
        const std::int64_t size = buffer.pixel_bytes * layer.cell_pixels;
        visit(i, buffer.element == DataType::u8 ? staged : nullptr, size);
        staged += (size * chunk.cells + 63) / 64 * 64;
      }
    };
    for_each_sink([&](size_t i, std::byte* staged, std::int64_t size) {
      // The held cells have long left the cache. They come back while the fresh ones are computed.
      for (int first = 0; const Run& run : runs) {
        const std::byte* held = bench.outputs[i].at[first];
        for (std::int64_t at = 0; at < run.count * size; at += 64) __builtin_prefetch(held + at, 1, 2);
        first += run.count;
      }
      const Run all{0, 0, chunk.cells};
      if (staged != nullptr) cell_kernels(plan_.isa).list({staged, 0, size}, {&all, 1}, bench.outputs[i]);
    });
    layer.compute(chunk, 0, layer.sums->blocks.size(), bench);
    for_each_sink([&](size_t i, const std::byte* staged, std::int64_t size) {
      const int buffer = layer.sinks[i].buffer;
      for (const Run& run : runs) {
        if (staged != nullptr) {
          commit(buffer, run, staged, size, dead_band);
          staged += run.count * size;
        } else {
          Mask::set(changes_[buffer].taken.row(run.y), run.x, run.x + run.count);
          changes_[buffer].extent = Changes::Extent::some;
        }
      }
    });
  }

  // Gives the number of elements copied.
  std::int64_t run_copy(const CopyStep& step) {
    std::int64_t work = 0;
    for (const CopyStep::Piece& piece : step.pieces) {
      Changes& changes = changes_[root_of(plan_.buffers, piece.from)];
      if (changes.extent == Changes::Extent::nothing) continue;
      if (changes.extent == Changes::Extent::all || !piece.picture) {
        step.copy(context_, piece);
        work += work_of(step, nullptr) / std::ssize(step.pieces);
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
    renew(step.writes[0]);
    return work;
  }

  // Gives the number of cells computed.
  std::int64_t run_layer(const CellStep& layer) {
    Scratch& scratch = scratch_for(layer.height, layer.width);
    scratch.due.clear();
    for (const Reader& reader : layer.readers) mark_readers(reader, scratch.due);
    for (const Padding& padding : layer.paddings) {
      if (padding.byte_buffer >= 0) mark_readers({{padding.byte_buffer, 0, 0}}, scratch.due);
    }
    Run* const runs = Workbench::of_this_thread().runs;
    std::int64_t total = 0;
    for (const bool exact : {false, true}) {
      if (exact && regions_.empty()) break;
      size_t count = 0;
      int cells = 0;
      const auto flush = [&] {
        if (total == 0) layer.fill_margins(context_);
        run_chunk(layer, {runs, std::exchange(count, 0)}, exact ? 0 : dead_band_);
        total += std::exchange(cells, 0);
      };
      for (int y = 0; y < layer.height; ++y) {
        const Mask::Row due = scratch.due.row(y);
        for (size_t i = 0; i < due.size(); ++i) {
          line_[i] = due[i];
          for (size_t s = 0; exact && s < layer.sinks.size(); ++s)
            line_[i] |= changes_[layer.sinks[s].buffer].stale.row(y)[i];
          line_[i] &= exact ? scratch.regions.row(y)[i] : ~scratch.regions.row(y)[i];
        }
        Mask::for_each_stretch({line_.data(), due.size()}, [&](int x, int left) {
          for (int part = 0; left > 0; x += part, left -= part) {
            part = std::min(left, layer.chunk_cells() - cells);
            runs[count++] = {y, x, part};
            if ((cells += part) == layer.chunk_cells()) flush();
          }
        });
      }
      if (cells > 0) flush();
    }
    return total;
  }

  std::shared_ptr<const Model> model_;
  const Plan& plan_;
  Arena arena_;
  std::vector<Tensor> outputs_;
  Team team_{nullptr};
  Context context_;
  decltype(CellKernels::commit) commit_;
  std::vector<const CellStep*> layers_;  // for each step, or null
  std::int64_t whole_work_ = 0;

  std::vector<Changes> changes_;  // for each buffer
  std::map<std::pair<int, int>, Scratch> scratches_;
  std::vector<std::uint64_t> line_;
  Tensor staging_;
  int input_;
  Mask motion_;
  bool fresh_ = true;

  // Of the run in hand.
  int dead_band_ = 0;
  std::span<const Region> regions_;
};

HeldRun::HeldRun(std::shared_ptr<const Model> model) : state_(std::make_unique<State>(std::move(model))) {}

HeldRun::~HeldRun() = default;

size_t HeldRun::bytes_for(const Model& model) { return held_memory(model.plan()).bytes; }

void HeldRun::forget() { state_->forget(); }

Mask& HeldRun::take_motion(const PixelBuffer& input, int levels) {
  return state_->take_motion(input, levels);
}

double HeldRun::run(const PixelBuffer& input, int dead_band, std::span<const Region> exact) {
  return state_->run(input, dead_band, exact);
}

std::span<const Tensor> HeldRun::outputs() const { return state_->outputs(); }

}  // namespace spotter::engine
