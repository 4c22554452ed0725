#pragma once

#include <string>
#include <string_view>

#include "pipeline/frame/picture.h"

namespace spotter::calibration {

// Lossless, with size, channel order and a checksum.
std::string pack_picture(const pipeline::AnyPicture& picture);
pipeline::AnyPicture unpack_picture(std::string_view packed);

}  // namespace spotter::calibration
