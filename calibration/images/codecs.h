#pragma once

#include <cstdint>
#include <string_view>

#include "calibration/images/image.h"

namespace spotter::calibration {

struct StoredImage {
  // Refuses a size of nothing, and one over the limit.
  StoredImage(std::int64_t width, std::int64_t height);

  pipeline::RgbPicture picture;
  pipeline::Orientation orientation;
};

StoredImage decode_jpeg(std::string_view bytes);
StoredImage decode_png(std::string_view bytes);

// From a JPEG file, or from EXIF data that starts with "Exif\0\0".
pipeline::Orientation read_exif_orientation(std::string_view bytes);

}  // namespace spotter::calibration
