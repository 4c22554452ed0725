#include "pipeline/network/version.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

namespace spotter::pipeline {
namespace {

// A hash of values and their lengths, so that a version is the same on every machine.
class ContentHash {
 public:
  std::uint32_t digest() const { return static_cast<std::uint32_t>(state_ ^ (state_ >> 32)); }

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      add_bytes(std::as_bytes(std::span(&value, 1)));
    } else {
      add(std::uint64_t{value.size()});
      for (const auto& item : value) add(item);
    }
  }

  template <typename Key, typename Value>
  void add(const std::pair<Key, Value>& entry) {
    add(entry.first);
    add(entry.second);
  }

  void add(const engine::Tensor& tensor) {
    add(engine::to_string(tensor.element()));
    add(tensor.shape());
    if (tensor.has_data()) add_bytes({tensor.data(), tensor.type().bytes()});
  }

  void add(const engine::Attribute& attribute) {
    std::visit([this](const auto& value) { add(value); }, attribute);
  }

  void add(const engine::Node& node) {
    add(node.op);
    add(node.inputs);
    add(node.outputs);
    add(node.attributes);
  }

 private:
  void add_bytes(std::span<const std::byte> bytes) {
    std::uint64_t state = state_;
    // Weights go in a word at a time. The rotation brings the high bits down, which a product does not.
    for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      state = std::rotl((state ^ word) * 0x9e3779b97f4a7c15, 29);
    }
    for (const std::byte byte : bytes) state = (state ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
    state_ = state;
  }

  std::uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace

std::string content_version(Card card, const engine::Graph& graph) {
  card.name = card.description = "";
  card.onnx = card.reference = card.script = card.labels_file = "";
  ContentHash hash;
  hash.add(format_json(card_to_json(card, {})));
  hash.add(graph.nodes);
  hash.add(graph.constants);
  hash.add(graph.outputs);
  return fmt::format("{:08x}", hash.digest());
}

}  // namespace spotter::pipeline
