#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace spotter::calibration {

// Rows of R, G, B bytes without padding.
struct Image {
  // Refuses a size of nothing, and one over 128 megapixels.
  Image(std::int64_t width, std::int64_t height);

  std::uint8_t* row(int y) { return rgb.data() + size_t{3} * width * y; }
  const std::uint8_t* row(int y) const { return rgb.data() + size_t{3} * width * y; }

  int width;
  int height;
  std::vector<std::uint8_t> rgb;
  int exif_orientation = 1;  // how the rows must be turned to stand upright; 1 is not at all
};

// Whether the name ends as that of an image does, of a format that can be read or not.
bool has_image_extension(const std::filesystem::path& path);

// JPEG, PNG, WebP or BMP, told apart by content. Alpha is dropped. A damaged image is an Error.
Image decode_image(std::string_view bytes);
Image read_image(const std::filesystem::path& path);

std::string encode_png(const Image& image);
std::string encode_jpeg(const Image& image, int quality);

}  // namespace spotter::calibration
