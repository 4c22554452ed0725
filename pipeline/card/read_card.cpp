#include <algorithm>

#include "common/error.h"
#include "common/json/object_reader.h"
#include "pipeline/card/card.h"
#include "pipeline/card/label_file.h"
#include "pipeline/decode/decoder.h"

namespace spotter::pipeline {
namespace {

constexpr double kHuge = 1e6;
constexpr double kTiny = 1e-6;

std::vector<float> numbers(const ValueReader& value, double least, double most) {
  std::vector<float> result;
  for (const ValueReader& item : value.is_list() ? value.list(1) : std::vector{value}) {
    result.push_back(item.number(least, most));
  }
  return result;
}

template <size_t Count>
std::array<float, Count> exactly(const ValueReader& value, double least, double most) {
  std::array<float, Count> result{};
  const auto items = value.list(Count, Count);
  for (size_t i = 0; i < Count; ++i) result[i] = items[i].number(least, most);
  return result;
}

// One number for all channels, or one for each.
std::array<float, 3> per_channel(const ValueReader& value, ChannelOrder channels, double least) {
  const std::vector<float> given = numbers(value, least, kHuge);
  if (given.size() == 1) return {given[0], given[0], given[0]};
  if (given.size() != channel_count(channels)) {
    value.refuse(fmt::format("there are {} numbers; give one, or one for each channel of {}", given.size(),
                             to_string(channels)));
  }
  return {given[0], given[1], given[2]};
}

void read_input(ObjectReader& reader, InputSpec& input) {
  input.channels = static_cast<ChannelOrder>(
      reader
          .require("channels",
                   "state the order that the model was trained with: \"RGB\", \"BGR\" or \"GRAY\"")
          .choice(kChannelOrderNames));
  input.range = reader.number("range", input.range, kTiny, kHuge);
  if (const auto mean = reader.find("mean")) input.mean = per_channel(*mean, input.channels, -kHuge);
  if (const auto deviation = reader.find("std")) input.std = per_channel(*deviation, input.channels, kTiny);
  input.resize = reader.choice("resize", input.resize, kResizeNames);
  input.crop = reader.number("crop", input.crop, 0.01, 1);
  input.pad = reader.integer("pad", input.pad, 0, 255);
  input.width = reader.integer("width", 0, 1, kMaxInputSide);
  input.height = reader.integer("height", 0, 1, kMaxInputSide);
  input.layout = reader.choice("layout", input.layout, kLayoutNames);
}

const DecoderKind& read_decoder_kind(ObjectReader& reader) {
  std::vector<std::string_view> names;
  for (const DecoderKind& kind : decoder_kinds()) names.push_back(kind.name);
  return decoder_kinds()[reader.require("decoder", "`spotter inspect` on the ONNX file suggests one")
                             .choice(names)];
}

void read_output(ObjectReader& reader, DecoderSpec& spec) {
  const DecoderKind& kind = read_decoder_kind(reader);
  spec.decoder = kind.name;
  // A key that this decoder would ignore is never asked for, and so is refused.
  const auto find = [&](const std::string& key) {
    return key == "tensors" || std::ranges::find(kind.keys, key) != kind.keys.end() ? reader.find(key)
                                                                                    : std::nullopt;
  };
  const auto items = [&](const std::string& key) {
    const auto value = find(key);
    return value ? value->list(1) : std::vector<ValueReader>();
  };
  for (const auto& name : items("tensors")) spec.tensors.push_back(name.text());
  if (const auto value = find("nms_iou")) spec.nms_iou = value->number(0, 1);
  if (const auto value = find("nms_across_classes")) spec.nms_across_classes = value->boolean();
  if (const auto value = find("normalized")) spec.normalized = value->boolean();
  if (const auto value = find("new_coords")) spec.new_coords = value->boolean();
  if (const auto value = find("scale_x_y")) spec.scale_x_y = numbers(*value, 0.5, 4);
  if (const auto value = find("variances")) spec.variances = exactly<2>(*value, kTiny, kHuge);
  for (const auto& stride : items("strides")) spec.strides.push_back(stride.integer(1, kMaxInputSide));
  for (const auto& sizes : items("min_sizes")) spec.min_sizes.push_back(numbers(sizes, kTiny, kHuge));
  for (const auto& prior : items("priors")) spec.priors.push_back(exactly<4>(prior, -kHuge, kHuge));
  for (const auto& head : items("anchors")) {
    Anchors& anchors = spec.anchors.emplace_back();
    for (const auto& anchor : head.list(1)) anchors.push_back(exactly<2>(anchor, kTiny, kHuge));
  }
}

void read_card_keys(ObjectReader& reader, Card& card) {
  card.name = reader.text("name");
  card.description = reader.text("description");
  card.onnx = reader.require("onnx", "name the model's ONNX file").file();
  card.reference = reader.file("reference");
  card.script = reader.file("script");
  card.precision = reader.choice("precision", card.precision, kPrecisionNames);
  const auto labels = reader.find("labels");
  reader.require("input", "it needs at least \"channels\"").object([&](ObjectReader& input) {
    read_input(input, card.input);
  });
  reader.require("output", "it needs at least \"decoder\"").object([&](ObjectReader& output) {
    read_output(output, card.output);
  });
  if (!labels) return;
  if (labels->is_text()) card.labels_file = labels->file();
  card.labels = labels->is_text() ? read_label_file(card.labels_file) : read_labels(*labels);
}

}  // namespace

Card read_card(const std::filesystem::path& path) {
  if (path.extension() == ".onnx") {
    fail("{0} is a model and not its card; `spotter inspect {0} --card card.json` drafts one", path.string());
  }
  Card card;
  read_object_file(path, [&](ObjectReader& reader) { read_card_keys(reader, card); });
  card.file = std::filesystem::absolute(path);
  return card;
}

}  // namespace spotter::pipeline
