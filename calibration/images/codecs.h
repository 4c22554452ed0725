#pragma once

#include <string_view>

#include "calibration/images/image.h"

namespace spotter::calibration {

Image decode_jpeg(std::string_view bytes);
Image decode_png(std::string_view bytes);

// From a JPEG file, or from EXIF data that starts with "Exif\0\0". 1 when it names none.
int exif_orientation(std::string_view bytes);

}  // namespace spotter::calibration
