#include "calibration/capture/packing.h"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "common/error.h"
#include "pipeline/card/card.h"

namespace spotter::calibration {
namespace {

struct PackedHeader {
  std::int32_t order = 0;
  std::int32_t width = 0;
  std::int32_t height = 0;

  size_t row_bytes() const {
    return size_t(width) * channel_count(static_cast<pipeline::ChannelOrder>(order));
  }
};

}  // namespace

// Each row is stored as its difference from the one above, which compresses far better.
std::string pack_picture(const pipeline::AnyPicture& picture) {
  const auto [size, bytes] =
      std::visit([](const auto& typed) { return std::pair(typed.size(), typed.bytes()); }, picture);
  const PackedHeader header{static_cast<int>(channel_order(picture)), size.width, size.height};
  const size_t row = header.row_bytes();
  std::vector<std::uint8_t> differences(bytes.begin(), bytes.end());
  for (size_t i = row; i < bytes.size(); ++i) differences[i] -= bytes[i - row];

  std::string packed(sizeof header + ZSTD_compressBound(bytes.size()), '\0');
  std::memcpy(packed.data(), &header, sizeof header);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t length = ZSTD_compress2(context.get(), packed.data() + sizeof header,
                                       packed.size() - sizeof header, differences.data(), differences.size());
  if (ZSTD_isError(length)) fail("cannot compress a frame: {}", ZSTD_getErrorName(length));
  packed.resize(sizeof header + length);
  return packed;
}

pipeline::AnyPicture unpack_picture(std::string_view packed) {
  PackedHeader header;
  packed.remove_prefix(packed.copy(reinterpret_cast<char*>(&header), sizeof header));
  const auto is_side = [](int side) { return side >= 1 && side <= pipeline::kMaxInputSide; };
  if (header.order < 0 || header.order > 2 || !is_side(header.width) || !is_side(header.height)) {
    fail("the stored frame is damaged");
  }
  auto picture = pipeline::make_picture(static_cast<pipeline::ChannelOrder>(header.order),
                                        {header.width, header.height});
  const auto bytes = std::visit([](auto& typed) { return typed.bytes(); }, picture);
  if (ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != bytes.size()) {
    fail("the stored frame is damaged");
  }
  const size_t row = header.row_bytes();
  for (size_t i = row; i < bytes.size(); ++i) bytes[i] += bytes[i - row];
  return picture;
}

}  // namespace spotter::calibration
