#include "engine/runtime/demand.h"

#include "engine/plan/chunks.h"

namespace spotter::engine {

Demand::Demand(const Plan& plan) : buffers_(plan.buffers), writers_(plan.buffers.size(), -1) {
  for (size_t i = plan.tail->first_step; i + 1 < plan.steps.size(); ++i) {
    const Step* step = plan.steps[i].get();
    for (const int buffer : step->writes) writers_[buffer] = static_cast<int>(works_.size());
    Work work{step, dynamic_cast<const CellStep*>(step), dynamic_cast<const CopyStep*>(step)};
    if (work.layer != nullptr) work.cells = Mask(work.layer->height, work.layer->width);
    works_.push_back(std::move(work));
  }
}

Demand::Work* Demand::writer_of(int buffer) {
  const int index = writers_[root_of(buffers_, buffer)];
  return index < 0 ? nullptr : &works_[index];
}

void Demand::want_all(int buffer) {
  if (Work* work = writer_of(buffer)) work->wanted = work->whole = true;
}

void Demand::want(int buffer, RowRange rows, int left, int right) {
  Work* work = writer_of(buffer);
  if (work == nullptr) return;
  const Buffer& own = buffers_[buffer];
  if (work->layer != nullptr && own.parent < 0) {
    const int pixels = work->layer->cell_pixels;
    work->wanted = true;
    return work->cells.set(rows.first, rows.end, divide_down(left, pixels), divide_up(right, pixels));
  }
  for (int y = std::max(rows.first, 0); y < std::min(rows.end, own.height); ++y) {
    const std::int64_t row = y * own.row_bytes();
    want_bytes(buffer, row + std::max(left, 0) * own.pixel_bytes,
               row + std::min(right, own.width) * own.pixel_bytes);
  }
}

// Counted from the buffer's first pixel.
void Demand::want_bytes(int buffer, std::int64_t first, std::int64_t end) {
  Work* work = writer_of(buffer);
  if (work == nullptr) return;
  work->wanted = true;
  const int root = root_of(buffers_, buffer);
  const Buffer& own = buffers_[root];
  first += buffers_[buffer].parent_offset;
  end += buffers_[buffer].parent_offset;
  if (work->layer != nullptr) {
    const std::int64_t row = own.row_bytes();
    for (std::int64_t y = first / row; y * row < end; ++y) {
      const std::int64_t left = std::max<std::int64_t>(first - y * row, 0) / own.pixel_bytes;
      const std::int64_t right = (std::min(end - y * row, row) - 1) / own.pixel_bytes + 1;
      want(root, {static_cast<int>(y), static_cast<int>(y) + 1}, left, right);
    }
  } else if (work->copy != nullptr) {
    const auto size = static_cast<std::int64_t>(size_of(own.element));
    for (const CopyStep::Piece& piece : work->copy->pieces) {
      for (std::int64_t to = first; to < end; to += size) {
        if (const auto from = piece.copy.source_of(to - piece.to_offset))
          want_bytes(piece.from, piece.from_offset + *from, piece.from_offset + *from + size);
      }
    }
  } else {
    work->whole = true;
  }
}

void Demand::want_inputs(Work& work) {
  if (work.whole) {
    for (const int buffer : work.step->reads) want_all(buffer);
    return;
  }
  if (work.layer == nullptr) return;
  for (const Padding& padding : work.layer->paddings) {
    if (padding.byte_buffer >= 0) want_all(padding.byte_buffer);
  }
  for (const Reader& reader : work.layer->readers) {
    const Source& source = reader.source;
    if (writer_of(source.buffer) == nullptr) continue;
    if (source.step_y * source.step_x == 0) want_all(source.buffer);
    for (int y = 0; y < work.cells.height(); ++y) {
      const int row = y * source.step_y >> source.shift_y;
      Mask::for_each_stretch(work.cells.row(y), [&](int x, int count) {
        want(source.buffer, {row + reader.reach.top, row + reader.reach.bottom + 1},
             (x * source.step_x >> source.shift_x) + reader.reach.left,
             ((x + count - 1) * source.step_x >> source.shift_x) + reader.reach.right + 1);
      });
    }
  }
}

void Demand::meet(const Context& context) {
  for (size_t i = works_.size(); i-- > 0;) {
    if (works_[i].wanted) want_inputs(works_[i]);
  }
  Workbench& bench = Workbench::of_this_thread();
  for (Work& work : works_) {
    if (!work.wanted) continue;
    // A copy is quick, and what it takes from pixels that were not computed is never read.
    if (work.whole || work.layer == nullptr) {
      work.step->run(context);
    } else {
      const CellStep& layer = *work.layer;
      for_each_chunk(layer, context, work.cells, [&](std::span<const Run> runs) {
        layer.compute(layer.locate(context, runs, bench), 0, layer.sums->blocks.size(), bench);
      });
    }
    work.cells.clear();
    work.wanted = work.whole = false;
  }
}

}  // namespace spotter::engine
