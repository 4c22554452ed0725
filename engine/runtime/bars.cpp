#include "engine/runtime/bars.h"

#include <cstring>

namespace spotter::engine {

void Bars::find_in(int input, const Context& context) {
  const Buffer& buffer = context.buffers[input];
  const auto repeats = [&](int y) {
    const std::byte* row = context.origins[input] + y * buffer.row_bytes();
    return std::memcmp(row, row - buffer.row_bytes(), buffer.width * buffer.pixel_bytes) == 0;
  };
  RowRange top{0, 1};
  while (top.end < buffer.height && repeats(top.end)) ++top.end;
  RowRange bottom{std::max(buffer.height - 1, top.end), buffer.height};
  while (bottom.first > top.end && repeats(bottom.first)) --bottom.first;
  alike_[input] = {top, bottom};
}

Bars::Pair Bars::alike_rows(const CellStep& layer, const Buffers& buffers) const {
  Pair result;
  for (int bar = 0; bar < 2; ++bar) {
    RowRange rows{result[0].end, layer.height};
    for (const auto& [source, reach] : layer.readers) {
      if (source.step_y == 0) {
        if (buffers[source.buffer].height > 1) return {};
        continue;
      }
      const RowRange from = alike_[source.buffer][bar];
      const auto first_from = [step = source.step_y, times = 1 << source.shift_y](int row) {
        return divide_up(row * times, step);
      };
      rows = {std::max(rows.first, first_from(from.first - reach.top)),
              std::min(rows.end, first_from(from.end - reach.bottom))};
    }
    if (rows.size() > 0) result[bar] = rows;
  }
  return result;
}

int Bars::run(const Step& step, const Context& context) {
  const auto* layer = dynamic_cast<const CellStep*>(&step);
  if (layer == nullptr) {
    step.run(context);
    return 0;
  }
  const Pair alike = alike_rows(*layer, context.buffers);
  Pair copies = alike;
  for (RowRange& rows : copies) ++rows.first;
  layer->run_except(context, copies);
  for (const int index : layer->writes) {
    alike_[index] = alike;
    const Buffer& buffer = context.buffers[index];
    const auto row = [&](int y) { return context.origins[index] + y * buffer.row_bytes(); };
    for (const RowRange& rows : copies) {
      for (int y = rows.first; y < rows.end; ++y)
        std::memcpy(row(y), row(rows.first - 1), buffer.width * buffer.pixel_bytes);
    }
  }
  return layer->height - copies[0].size() - copies[1].size();
}

}  // namespace spotter::engine
