#include "pipeline/input/crop.h"

namespace spotter::pipeline {

Frame cropped(const Frame& frame, Rect region) {
  const FrameFormat& format = frame.format;
  if (format.orientation.transpose) region = {region.y, region.x, region.height, region.width};
  if (format.orientation.flip_x) region.x = format.stored.width - region.x - region.width;
  if (format.orientation.flip_y) region.y = format.stored.height - region.y - region.height;
  const ComponentLayout& coarsest = format.layout[format.components() - 1];
  const int left = region.x >> coarsest.shrink_x << coarsest.shrink_x;
  const int top = region.y >> coarsest.shrink_y << coarsest.shrink_y;

  Frame part = frame;
  part.format.stored = {region.x + region.width - left, region.y + region.height - top};
  for (int c = 0; c < format.components(); ++c) {
    const ComponentLayout& layout = format.layout[c];
    Component& component = part.components[c];
    component.data +=
        (top >> layout.shrink_y) * component.row_stride + (left >> layout.shrink_x) * layout.step;
  }
  return part;
}

}  // namespace spotter::pipeline
