#include <cstdio>  // jpeglib.h needs it first

#include <jerror.h>
#include <jpeglib.h>

#include <array>
#include <memory>

#include "calibration/images/codecs.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

[[noreturn]] void throw_jpeg_error(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  fail("{}", message.data());
}

// libjpeg only warns of lost data and paints it grey. Stray bytes, which webcams write, do no harm.
void throw_on_lost_pixels(j_common_ptr codec, int /*level*/) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC) {
    throw_jpeg_error(codec);
  }
}

template <typename State>
struct JpegCodec : State {
  JpegCodec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = throw_on_lost_pixels;
  }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

// JPEG files hold inks inverted: 255 is none.
void cmyk_to_rgb(const std::vector<std::uint8_t>& inks, std::uint8_t* rgb) {
  for (size_t pixel = 0; pixel < inks.size(); pixel += 4) {
    for (size_t ink = 0; ink < 3; ++ink) *rgb++ = (inks[pixel + ink] * inks[pixel + 3] + 127) / 255;
  }
}

// Collects a compressor's output in a string.
struct JpegSink : jpeg_destination_mgr {
  JpegSink() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr codec) { grow(codec); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr codec) {
      auto& sink = *static_cast<JpegSink*>(codec->dest);
      sink.bytes.resize(sink.bytes.size() - sink.free_in_buffer);
    };
  }

  static boolean grow(j_compress_ptr codec) {
    auto& sink = *static_cast<JpegSink*>(codec->dest);
    const size_t used = sink.bytes.size();
    sink.free_in_buffer = used + 65536;
    sink.bytes.resize(used + sink.free_in_buffer);
    sink.next_output_byte = reinterpret_cast<JOCTET*>(sink.bytes.data()) + used;
    return TRUE;
  }

  std::string bytes;
};

}  // namespace

StoredImage decode_jpeg(std::string_view bytes) {
  JpegCodec<jpeg_decompress_struct> codec;
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_read_header(&codec, TRUE);
  StoredImage image(codec.image_width, codec.image_height);
  image.orientation = read_exif_orientation(bytes);

  const bool is_cmyk = codec.out_color_space == JCS_CMYK;
  if (!is_cmyk) codec.out_color_space = JCS_RGB;
  std::vector<std::uint8_t> inks(is_cmyk ? 4 * codec.image_width : 0);
  jpeg_start_decompress(&codec);
  for (int y = 0; y < image.picture.size().height; ++y) {
    std::uint8_t* rgb = image.picture.canvas().row(y).data();
    JSAMPROW row = is_cmyk ? inks.data() : rgb;
    jpeg_read_scanlines(&codec, &row, 1);
    if (is_cmyk) cmyk_to_rgb(inks, rgb);
  }
  return image;
}

std::string encode_jpeg(const pipeline::RgbPicture& picture, int quality) {
  JpegSink sink;
  JpegCodec<jpeg_compress_struct> codec;
  jpeg_create_compress(&codec);
  codec.dest = &sink;
  codec.image_width = picture.size().width;
  codec.image_height = picture.size().height;
  codec.input_components = 3;
  codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, quality, TRUE);
  jpeg_start_compress(&codec, TRUE);
  for (int y = 0; y < picture.size().height; ++y) {
    auto* row = const_cast<JSAMPROW>(picture.view().row(y).data());
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  return std::move(sink.bytes);
}

}  // namespace spotter::calibration
