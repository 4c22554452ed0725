#include "pipeline/options/stream_options.h"

#include <algorithm>

#include "common/json/secret.h"
#include "pipeline/options/scene_keys.h"

namespace spotter::pipeline {
namespace {

constexpr std::array<std::string_view, 2> kTransportNames{"tcp", "udp"};
constexpr size_t kMostStages = 8;
constexpr size_t kLongestStageName = 64;

Thresholds read_thresholds(ObjectReader& stream) {
  Thresholds thresholds;
  thresholds.standard = static_cast<float>(stream.number("threshold", thresholds.standard, 0, 1));
  if (const auto per_class = stream.find("thresholds")) {
    for (const auto& [name, value] : per_class->entries()) {
      thresholds.per_class[name] = static_cast<float>(value.number(0, 1));
    }
  }
  if (const auto fallback = stream.find("fallback")) {
    if (!fallback->is_text() && fallback->boolean())
      fallback->refuse("give the label's name, or false for none");
    thresholds.fallback = fallback->is_text() ? fallback->text() : "";
  }
  return thresholds;
}

void read_stage(ObjectReader& object, StageOptions& stage) {
  // The name becomes part of a topic and of a folder's name.
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c >= 0x80 || c == '-' || c == '_'; };
  if (stage.name.size() > kLongestStageName || !std::ranges::all_of(stage.name, is_plain)) {
    object.require("name").refuse("a stage's name has up to 64 bytes of letters, digits, '-' and '_'");
  }
  stage.model = object.require("model", "Name a classifier's card").file();
  stage.classes = read_classes(object);
  stage.thresholds = read_thresholds(object);
  stage.every_s = object.number("every_s", stage.every_s, 0, 1e9);
  stage.margin = static_cast<float>(object.number("margin", stage.margin, 0, 2));
  stage.max_crops = static_cast<int>(object.integer("max_crops", stage.max_crops, 1, 1000));
}

}  // namespace

SourceOptions read_source_options(ObjectReader& stream) {
  SourceOptions options;
  const ValueReader source = stream.require("source", "Give a video file, a camera's URI or a device");
  options.location = source.text();
  options.base_folder = source.folder();
  options.loop = stream.boolean("loop", options.loop);
  options.realtime = stream.boolean("realtime", options.realtime);
  if (const auto max_fps = stream.find("max_fps")) options.max_fps = max_fps->number(0.001, 1000);
  options.user = stream.text("user");
  options.password = read_secret(stream, "password");
  options.transport = stream.choice("transport", options.transport, kTransportNames);
  options.latency_ms = static_cast<int>(stream.integer("latency_ms", options.latency_ms, 0, 10000));
  options.connect_timeout_s = stream.number("connect_timeout_s", options.connect_timeout_s, 0.1, 3600);
  options.silence_timeout_s = stream.number("silence_timeout_s", options.silence_timeout_s, 0.1, 3600);
  options.decoder_threads =
      static_cast<int>(stream.integer("decoder_threads", options.decoder_threads, 1, 16));
  options.hardware_decoding = stream.boolean("hardware_decoding", options.hardware_decoding);
  return options;
}

PathOptions read_path_options(ObjectReader& stream) {
  PathOptions options{.thresholds = read_thresholds(stream)};
  Thresholds& thresholds = options.thresholds;
  thresholds.max_boxes = static_cast<int>(stream.integer("max_boxes", thresholds.max_boxes, 1, 10000));
  thresholds.top_classes = static_cast<int>(stream.integer("top_classes", thresholds.top_classes, 1, 1000));
  options.reuse = stream.choice("reuse", Reuse::automatic, kReuseNames);
  options.script.file = stream.file("script");
  options.script.timeout_s = stream.number("script_timeout_s", options.script.timeout_s, 0.001, 3600);
  options.scene = read_scene_options(stream);
  options.stages = read_named_list(stream, "stages", kMostStages, read_stage);
  return options;
}

}  // namespace spotter::pipeline
