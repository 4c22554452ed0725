#include <spng.h>

#include <cstdlib>
#include <memory>

#include "calibration/images/codecs.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

using PngCodec = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

void check_png(int status) {
  if (status != 0) fail("PNG: {}", spng_strerror(status));
}

}  // namespace

StoredImage decode_png(std::string_view bytes) {
  const PngCodec codec(spng_ctx_new(0), spng_ctx_free);
  check_png(spng_set_png_buffer(codec.get(), bytes.data(), bytes.size()));
  spng_ihdr header{};
  check_png(spng_get_ihdr(codec.get(), &header));
  StoredImage image(header.width, header.height);
  const auto rgb = image.picture.bytes();
  check_png(spng_decode_image(codec.get(), rgb.data(), rgb.size(), SPNG_FMT_RGB8, 0));
  if (spng_exif exif{}; spng_get_exif(codec.get(), &exif) == 0) {
    image.orientation = read_exif_orientation(std::string("Exif\0\0", 6).append(exif.data, exif.length));
  }
  return image;
}

std::string encode_png(const pipeline::RgbPicture& picture) {
  const auto rgb = picture.bytes();
  const PngCodec codec(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  spng_ihdr header{.width = static_cast<std::uint32_t>(picture.size().width),
                   .height = static_cast<std::uint32_t>(picture.size().height),
                   .bit_depth = 8,
                   .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
  check_png(spng_set_option(codec.get(), SPNG_ENCODE_TO_BUFFER, 1));
  // On photographs, higher levels take several times as long for a few percent.
  check_png(spng_set_option(codec.get(), SPNG_IMG_COMPRESSION_LEVEL, 2));
  check_png(spng_set_ihdr(codec.get(), &header));
  check_png(spng_encode_image(codec.get(), rgb.data(), rgb.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::unique_ptr<void, decltype(&std::free)> bytes(spng_get_png_buffer(codec.get(), &size, &status),
                                                          std::free);
  check_png(status);
  return {static_cast<const char*>(bytes.get()), size};
}

}  // namespace spotter::calibration
