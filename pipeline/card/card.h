#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/json_file.h"
#include "engine/runtime/model.h"
#include "pipeline/card/channel_order.h"
#include "pipeline/decode/decoder_spec.h"

namespace spotter::pipeline {

enum class Resize { stretch, letterbox, letterbox_corner, crop };
enum class Layout { automatic, nchw, nhwc };

inline constexpr std::array<std::string_view, 4> kResizeNames{"stretch", "letterbox", "letterbox-corner",
                                                              "crop"};
inline constexpr std::array<std::string_view, 3> kLayoutNames{"auto", "NCHW", "NHWC"};
inline constexpr std::array<std::string_view, 2> kPrecisionNames{"fp32", "bf16"};
inline constexpr int kMaxInputSide = 16384;

constexpr std::string_view to_string(Resize resize) { return kResizeNames[static_cast<int>(resize)]; }

// How a picture becomes the model's input: scaled to 0..range, then (v - mean) / std.
struct InputSpec {
  ChannelOrder channels = ChannelOrder::rgb;
  float range = 255;
  std::array<float, 3> mean{0, 0, 0};  // in the model's channel order; grey uses the first
  std::array<float, 3> std{1, 1, 1};
  Resize resize = Resize::stretch;
  float crop = 0.875f;  // the share of the picture that Resize::crop keeps
  int pad = 114;        // the level of letterbox bars, 0 to 255
  int width = 0;        // 0: as the file says. Network::width() is the size in use.
  int height = 0;
  Layout layout = Layout::automatic;

  bool operator==(const InputSpec&) const = default;
};

// All that Spotter must know about a model beyond its ONNX file. Paths are absolute; an empty one is unset.
struct Card {
  std::filesystem::path file;  // where the card was read from
  std::string name;            // empty: the ONNX file's stem
  std::string description;
  std::filesystem::path onnx;
  std::filesystem::path reference;    // the card of a quantized model's float original
  std::filesystem::path script;       // the user's post-processing
  std::filesystem::path labels_file;  // clear it to have `labels` written into the card itself
  std::vector<std::string> labels;    // may be empty. Network::classes() are the names in use.
  engine::FloatPrecision precision = engine::FloatPrecision::fp32;
  InputSpec input;
  DecoderSpec output;
};

// Reads the label file too, but not the model.
Card read_card(const std::filesystem::path& path);

// The card as a file in `folder` would hold it, with paths relative to that folder.
Json card_to_json(const Card& card, const std::filesystem::path& folder);
void write_card(const Card& card, const std::filesystem::path& path);

}  // namespace spotter::pipeline
