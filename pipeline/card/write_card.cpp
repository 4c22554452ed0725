#include <nlohmann/json.hpp>

#include "common/files.h"
#include "pipeline/card/card.h"

namespace spotter::pipeline {
namespace {

Json decimals(float value) {
  const double number = shortest_decimal(value);
  return number == std::trunc(number) ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

template <typename Range>
Json decimals(const Range& values) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(decimals(value));
  return list;
}

Json input_to_json(const InputSpec& input) {
  const InputSpec usual;
  const size_t channels = channel_count(input.channels);
  Json json = {{"channels", to_string(input.channels)}, {"range", decimals(input.range)}};
  if (input.mean != usual.mean) json["mean"] = decimals(std::span(input.mean).first(channels));
  if (input.std != usual.std) json["std"] = decimals(std::span(input.std).first(channels));
  json["resize"] = to_string(input.resize);
  const bool has_bars = input.resize == Resize::letterbox || input.resize == Resize::letterbox_corner;
  if (input.resize == Resize::crop || input.crop != usual.crop) json["crop"] = decimals(input.crop);
  if (has_bars || input.pad != usual.pad) json["pad"] = input.pad;
  if (input.width != 0) json["width"] = input.width;
  if (input.height != 0) json["height"] = input.height;
  if (input.layout != usual.layout) json["layout"] = kLayoutNames[static_cast<int>(input.layout)];
  return json;
}

Json output_to_json(const DecoderSpec& spec) {
  Json json = {{"decoder", spec.decoder}};
  if (!spec.tensors.empty()) json["tensors"] = spec.tensors;
  if (spec.nms_iou) json["nms_iou"] = decimals(*spec.nms_iou);
  if (spec.nms_across_classes) json["nms_across_classes"] = true;
  if (spec.normalized) json["normalized"] = true;
  if (!spec.strides.empty()) json["strides"] = spec.strides;
  if (!spec.anchors.empty()) json["anchors"] = decimals(spec.anchors);
  if (!spec.scale_x_y.empty()) json["scale_x_y"] = decimals(spec.scale_x_y);
  if (spec.new_coords) json["new_coords"] = true;
  if (!spec.min_sizes.empty()) json["min_sizes"] = decimals(spec.min_sizes);
  if (!spec.priors.empty()) json["priors"] = decimals(spec.priors);
  if (spec.variances != DecoderSpec().variances) json["variances"] = decimals(spec.variances);
  return json;
}

}  // namespace

Json card_to_json(const Card& card, const std::filesystem::path& folder) {
  Json json = Json::object();
  const auto add_path = [&](const char* key, const std::filesystem::path& path) {
    if (path.empty()) return;
    // A file that is a symbolic link stays one: only its folder is resolved.
    const auto way = std::filesystem::proximate(std::filesystem::absolute(path).parent_path(),
                                                std::filesystem::absolute(folder / "."));
    json[key] = (way / path.filename()).lexically_normal().string();
  };
  if (!card.name.empty()) json["name"] = card.name;
  if (!card.description.empty()) json["description"] = card.description;
  add_path("onnx", card.onnx);
  add_path("reference", card.reference);
  add_path("script", card.script);
  if (card.precision != Card().precision)
    json["precision"] = kPrecisionNames[static_cast<int>(card.precision)];
  json["input"] = input_to_json(card.input);
  json["output"] = output_to_json(card.output);
  add_path("labels", card.labels_file);
  if (card.labels_file.empty() && !card.labels.empty()) json["labels"] = card.labels;
  return json;
}

void write_card(const Card& card, const std::filesystem::path& path) {
  write_file_atomically(path, format_json(card_to_json(card, path.parent_path())));
}

}  // namespace spotter::pipeline
