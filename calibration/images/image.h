#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "pipeline/frame/frame.h"

namespace spotter::calibration {

// Whether the name ends as that of an image does, of a format that can be read or not.
bool has_image_extension(const std::filesystem::path& path);

// JPEG, PNG, WebP or BMP, told apart by content, as an RGB frame with its EXIF orientation. Alpha is
// dropped. An image that is damaged or has over 128 megapixels is an Error.
pipeline::Frame decode_image(std::string_view bytes);
pipeline::Frame read_image(const std::filesystem::path& path);

std::string encode_png(const pipeline::RgbPicture& picture);
std::string encode_jpeg(const pipeline::RgbPicture& picture, int quality);

// For pictures inside JSON and HTML.
std::string to_base64(std::string_view bytes);
std::string from_base64(std::string text);

}  // namespace spotter::calibration
