#include "calibration/images/image.h"

#include <glib.h>
#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "calibration/images/codecs.h"
#include "common/error.h"
#include "common/files.h"

namespace spotter::calibration {
namespace {

constexpr std::int64_t kMaxPixels = std::int64_t{1} << 27;
constexpr std::uint64_t kMaxImageFileBytes = std::uint64_t{1} << 29;

const std::uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

StoredImage decode_webp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  if (!WebPGetInfo(unsigned_bytes(bytes), bytes.size(), &width, &height)) fail("damaged WebP header");
  StoredImage image(width, height);
  const auto rgb = image.picture.bytes();
  if (!WebPDecodeRGBInto(unsigned_bytes(bytes), bytes.size(), rgb.data(), rgb.size(), 3 * width)) {
    fail("the WebP file is cut short, damaged or animated");
  }
  return image;
}

StoredImage decode_bmp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  int channels = 0;
  if (!stbi_info_from_memory(unsigned_bytes(bytes), bytes.size(), &width, &height, &channels)) {
    fail("damaged or compressed BMP");
  }
  // The decoder would fill what is missing with black.
  std::uint32_t stated_size = 0;
  bytes.copy(reinterpret_cast<char*>(&stated_size), sizeof stated_size, 2);
  if (bytes.size() < stated_size) fail("the BMP file is cut short");
  StoredImage image(width, std::abs(std::int64_t{height}));
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(unsigned_bytes(bytes), bytes.size(), &width, &height, &channels, 3),
      stbi_image_free);
  if (!pixels) fail("damaged BMP");
  std::memcpy(image.picture.bytes().data(), pixels.get(), image.picture.bytes().size());
  return image;
}

StoredImage decode_by_content(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("RIFF")) return decode_webp(bytes);
  if (bytes.starts_with("BM")) return decode_bmp(bytes);
  fail("not a JPEG, PNG, WebP or BMP image");
}

}  // namespace

StoredImage::StoredImage(std::int64_t width, std::int64_t height) {
  if (std::min(width, height) < 1 || width > kMaxPixels / height) {
    fail("an image of {}x{} is empty or over the limit of {} pixels", width, height, kMaxPixels);
  }
  picture = pipeline::RgbPicture({static_cast<int>(width), static_cast<int>(height)});
}

bool has_image_extension(const std::filesystem::path& path) {
  constexpr std::array kExtensions{".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".webp", ".bmp",
                                   ".gif", ".tif",  ".tiff", ".heic", ".avif", ".ppm",  ".pgm"};
  const std::string extension = path.extension();
  return std::ranges::any_of(kExtensions,
                             [&](const char* known) { return ::strcasecmp(known, extension.c_str()) == 0; });
}

pipeline::Orientation read_exif_orientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(unsigned_bytes(bytes), bytes.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  return pipeline::exif_orientation(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
}

pipeline::Frame decode_image(std::string_view bytes) {
  const auto image = std::make_shared<StoredImage>(decode_by_content(bytes));
  pipeline::Frame frame = pipeline::frame_of(image->picture.view(), image);
  frame.format.orientation = image->orientation;
  return frame;
}

pipeline::Frame read_image(const std::filesystem::path& path) {
  return decode_image(read_file(path, kMaxImageFileBytes));
}

std::string to_base64(std::string_view bytes) {
  const std::unique_ptr<gchar, decltype(&g_free)> text(g_base64_encode(unsigned_bytes(bytes), bytes.size()),
                                                       g_free);
  return text.get();
}

std::string from_base64(std::string text) {
  gsize length = 0;
  if (text.size() > 1) g_base64_decode_inplace(text.data(), &length);
  text.resize(length);
  return text;
}

}  // namespace spotter::calibration
