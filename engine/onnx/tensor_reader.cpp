#include "engine/onnx/tensor_reader.h"

#include <charconv>
#include <cstring>
#include <fstream>

#include "common/error.h"
#include "engine/graph/limits.h"

namespace spotter::engine {
namespace {

TensorType declared_type(const onnx::TensorProto& proto) {
  if (proto.dims_size() > kMaxRank)
    fail("it has {} dimensions, over the limit of {}", proto.dims_size(), kMaxRank);
  return {from_onnx_code(proto.data_type()), {proto.dims().begin(), proto.dims().end()}};
}

std::string describe(const onnx::TensorProto& proto) { return fmt::format("tensor '{}'", proto.name()); }

void check_weight_bytes(std::uint64_t bytes) {
  if (bytes > kMaxWeightBytes) {
    fail("the weights take {} MiB, over the limit of {} MiB", bytes / kMiB, kMaxWeightBytes / kMiB);
  }
}

// Takes the low bytes of each stored value: ONNX keeps small integers and 16-bit floats in wider fields.
Tensor from_values(const TensorType& type, const void* values, size_t stored_bytes, size_t stored_size) {
  const size_t size = size_of(type.element);
  const size_t count = element_count(type.shape);
  if (stored_bytes != count * stored_size) {
    fail("it holds {} values where its shape {} needs {}", stored_bytes / stored_size, to_string(type.shape),
         count);
  }
  Tensor tensor(type);
  const auto* source = static_cast<const std::byte*>(values);
  if (size == stored_size) {
    std::copy_n(source, stored_bytes, tensor.data());
  } else {
    for (size_t i = 0; i < count; ++i) std::memcpy(tensor.data() + i * size, source + i * stored_size, size);
  }
  return tensor;
}

template <typename T>
Tensor from_field(const TensorType& type, const google::protobuf::RepeatedField<T>& field) {
  return from_values(type, field.data(), field.size() * sizeof(T), sizeof(T));
}

Tensor read_embedded(const onnx::TensorProto& proto, const TensorType& type) {
  if (proto.has_raw_data()) {
    return from_values(type, proto.raw_data().data(), proto.raw_data().size(), size_of(type.element));
  }
  switch (type.element) {
    case DataType::f32:
      return from_field(type, proto.float_data());
    case DataType::f64:
      return from_field(type, proto.double_data());
    case DataType::s64:
      return from_field(type, proto.int64_data());
    case DataType::u32:
    case DataType::u64:
      return from_field(type, proto.uint64_data());
    default:
      return from_field(type, proto.int32_data());
  }
}

std::uint64_t byte_count(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the {} of its external data, '{}', is no number of bytes", entry.key(), text);
  }
  return value;
}

}  // namespace

void TensorReader::check_size(const onnx::GraphProto& graph) {
  std::uint64_t bytes = 0;
  for (const auto& proto : graph.initializer()) {
    bytes += in_context(describe(proto), [&] { return declared_type(proto).bytes(); });
  }
  check_weight_bytes(bytes);
}

Tensor TensorReader::read(const onnx::TensorProto& proto) {
  return in_context(describe(proto), [&] {
    const TensorType type = declared_type(proto);
    check_weight_bytes(bytes_read_ += type.bytes());
    const bool external = proto.data_location() == onnx::TensorProto::EXTERNAL;
    Tensor tensor = external ? read_external(proto, type) : read_embedded(proto, type);
    if (type.element != DataType::boolean) return tensor;
    // A file may hold any byte for true; a bool may not.
    return Tensor::borrow({DataType::u8, type.shape}, tensor.data()).converted(DataType::boolean);
  });
}

Tensor TensorReader::read_external(const onnx::TensorProto& proto, const TensorType& type) const {
  std::filesystem::path location;
  std::uint64_t offset = 0;
  const std::uint64_t bytes = type.bytes();
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = byte_count(entry);
    if (entry.key() == "length" && byte_count(entry) != bytes) {
      fail("its external data has {} bytes where its shape needs {}", entry.value(), bytes);
    }
  }
  const bool climbs = std::find(location.begin(), location.end(), "..") != location.end();
  if (climbs || location.is_absolute() || location.native().find('\0') != std::string::npos) {
    fail(
        "its external data '{}' lies outside the model's folder; "
        "save the model again with the data beside it",
        location.c_str());
  }
  const auto path = folder_ / location;
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) {
    fail("cannot read its external data {}: {}; keep that file beside the model", path.string(),
         error.message());
  }
  if (offset > size || bytes > size - offset) {
    fail("its external data {} is cut short at {} bytes; copy that file again", path.string(), size);
  }
  Tensor tensor(type);
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(offset).read(reinterpret_cast<char*>(tensor.data()), bytes)) {
    fail("cannot read its external data {}; check the file's permissions", path.string());
  }
  return tensor;
}

}  // namespace spotter::engine
