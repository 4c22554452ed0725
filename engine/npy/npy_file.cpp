#include "engine/npy/npy_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "common/error.h"
#include "common/files.h"

namespace spotter::engine {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint64_t kMaxNpyBytes = std::uint64_t{2} << 30;

using TypeCode = std::pair<DataType, std::string_view>;
constexpr std::array<TypeCode, 12> kTypeCodes{{{DataType::f16, "f2"},
                                               {DataType::f32, "f4"},
                                               {DataType::f64, "f8"},
                                               {DataType::u8, "u1"},
                                               {DataType::u16, "u2"},
                                               {DataType::u32, "u4"},
                                               {DataType::u64, "u8"},
                                               {DataType::s8, "i1"},
                                               {DataType::s16, "i2"},
                                               {DataType::s32, "i4"},
                                               {DataType::s64, "i8"},
                                               {DataType::boolean, "b1"}}};

// The header is a Python dictionary. This gives the text from the start of a key's value on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": '\"(", colon);
  if (start == std::string_view::npos) fail("its header has no {}", key);
  return header.substr(start);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  while (!text.starts_with(')')) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) fail("its header has no valid shape");
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.data()), text.size()));
  }
  return shape;
}

// In Fortran's order the first axis changes fastest.
void copy_from_fortran_order(const char* source, Tensor& tensor) {
  const size_t size = size_of(tensor.element());
  for (std::int64_t index = 0, count = tensor.count(); index < count; ++index) {
    std::int64_t rest = index;
    std::int64_t target = 0;
    for (const std::int64_t length : tensor.shape()) {
      target = target * length + rest % length;
      rest /= length;
    }
    std::memcpy(tensor.data() + target * size, source + index * size, size);
  }
}

Tensor parse_npy(std::string_view content) {
  constexpr size_t kLengthAt = 8;
  if (!content.starts_with(kMagic) || content.size() < kLengthAt + 4) {
    fail("it is not a .npy file; write one array with numpy.save");
  }
  const size_t length_bytes = content[kMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &content[kLengthAt], length_bytes);
  const std::string_view header = content.substr(kLengthAt + length_bytes, length);
  const std::string_view data = content.substr(kLengthAt + length_bytes + header.size());

  std::string_view code = value_of(header, "descr");
  code = code.substr(0, code.find_first_of("'\"", 1));
  const auto known = std::ranges::find(kTypeCodes, code.substr(1), &TypeCode::second);
  if (known == kTypeCodes.end()) fail("its elements are not real numbers; save them as float32");
  const TensorType type{known->first, parse_shape(value_of(header, "shape"))};
  if (data.size() != type.bytes()) {
    fail("it has {} bytes of data where its shape {} needs {}; save it again", data.size(),
         to_string(type.shape), type.bytes());
  }

  Tensor tensor(type);
  if (value_of(header, "fortran_order").starts_with("True")) {
    copy_from_fortran_order(data.data(), tensor);
  } else {
    std::ranges::copy(std::as_bytes(std::span(data)), tensor.data());
  }
  const size_t size = size_of(type.element);
  for (size_t at = 0; code[0] == '>' && at < data.size(); at += size)
    std::reverse(tensor.data() + at, tensor.data() + at + size);
  return tensor;
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  const std::string content = read_file(path, kMaxNpyBytes);
  return in_context(path.string(), [&] { return parse_npy(content); });
}

void write_npy(const Tensor& tensor, const std::filesystem::path& path) {
  const auto known = std::ranges::find(kTypeCodes, tensor.element(), &TypeCode::first);
  if (known == kTypeCodes.end())
    fail("cannot write {}: NumPy has no type {}", path.string(), to_string(tensor.element()));
  std::string shape;
  for (const std::int64_t length : tensor.shape()) shape += fmt::format("{}, ", length);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", known->second, shape);
  // The data starts at a multiple of 64 bytes, after the magic, the version, the length and a newline.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ') += '\n';

  std::string content(kMagic);
  content += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  content += header;
  content.append(reinterpret_cast<const char*>(tensor.data()), tensor.type().bytes());
  write_file_atomically(path, content);
}

}  // namespace spotter::engine
