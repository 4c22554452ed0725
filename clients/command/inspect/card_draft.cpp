#include "clients/command/inspect/card_draft.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pipeline/card/label_file.h"
#include "pipeline/decode/shapes.h"
#include "pipeline/network/graph_ends.h"

namespace spotter::clients {
namespace {

std::string metadata_value(const engine::Graph& graph, const std::string& key) {
  const auto entry = graph.metadata.find(key);
  return entry == graph.metadata.end() ? "" : entry->second;
}

// The decoders that accept the outputs, the likeliest first.
std::vector<std::string> fitting_decoders(pipeline::DecoderSetup setup) {
  constexpr int kMostDecodedRows = 1000;
  const engine::Shape& shape = setup.outputs[0].shape;
  std::vector<std::string> candidates = {"logits", "probabilities", "yunet",  "ssd",
                                         "yolox",  "nanodet",       "yolov5", "yolov8"};
  if (setup.outputs.size() == 1 && shape.size() == 3) {
    if (shape[2] == 6 && shape[1] <= kMostDecodedRows) return {"decoded"};
    if (shape[1] > 1 && shape[1] < shape[2]) candidates = {"yolov8"};
  }
  if (shape.size() >= 4 && shape[2] > 1) candidates.emplace_back("yolov4");
  std::erase_if(candidates, [&](const std::string& decoder) {
    setup.spec.decoder = decoder;
    if (decoder == "yolov4") setup.spec.anchors.assign(setup.outputs.size(), pipeline::Anchors(3, {1, 1}));
    try {
      return pipeline::make_decoder(setup) == nullptr;
    } catch (const Error&) {
      return true;
    }
  });
  // YOLOX rarely has cells at a fourth stride, and NanoDet-Plus always does.
  if (candidates.size() > 1 && candidates[0] == "yolox" && candidates[1] == "nanodet" &&
      pipeline::stacked_grids(setup, shape[shape.size() - 2]).size() == 4) {
    std::swap(candidates[0], candidates[1]);
  }
  return candidates;
}

void draft_output(const engine::Graph& prepared, CardDraft& draft) {
  pipeline::Card& card = draft.card;
  card.labels = pipeline::labels_from_metadata(prepared.metadata);
  const auto decoders = fitting_decoders(pipeline::decoder_setup(card, prepared, prepared.outputs.size()));
  card.output.decoder = decoders.empty() ? "none" : decoders[0];
  if (decoders.empty()) {
    draft.advice.emplace_back(
        "No decoder fits these outputs. Pick some with output.tensors, or decode them in a script.");
  } else if (decoders.size() > 1) {
    draft.advice.push_back(fmt::format("Check output.decoder: the outputs' shapes also fit {}.",
                                       fmt::join(std::span(decoders).subspan(1), ", ")));
  }
  if (card.output.decoder == "yolov4") {
    draft.advice.emplace_back(
        "Fill in output.anchors from the Darknet .cfg: a list of [width, height] for each output.");
  }
  if (card.labels.empty()) draft.advice.emplace_back("Add \"labels\": a file with one class name a line.");
}

// Starts from what the model's family usually wants.
void draft_preprocessing(const engine::Graph& graph, CardDraft& draft) {
  pipeline::InputSpec& input = draft.card.input;
  const std::string& decoder = draft.card.output.decoder;
  const bool is_classifier = decoder == "logits" || decoder == "probabilities";
  if (is_classifier) input.resize = pipeline::Resize::crop;
  if (decoder == "yolox" || decoder == "yunet") input.resize = pipeline::Resize::letterbox_corner;
  if (decoder == "yolov8" || decoder == "yolov5" || decoder == "decoded")
    input.resize = pipeline::Resize::letterbox;
  if (decoder.starts_with("yolov") || decoder == "decoded" || is_classifier) input.range = 1;
  if (graph.type_of(graph.inputs[0]).element == engine::DataType::u8) input.range = 255;

  const std::string range = metadata_value(graph, "Image.NominalPixelRange");
  if (range == "NominalRange_0_255") input.range = 255;
  if (range == "Normalized_0_1" || range == "Normalized_1_1") input.range = 1;
  if (range == "Normalized_1_1") input.mean = input.std = {0.5f, 0.5f, 0.5f};
  if (metadata_value(graph, "author") != "Ultralytics") {
    draft.advice.emplace_back(
        "Check input.range and input.resize, and add input.mean and input.std, as in training.");
  } else if (is_classifier) {
    input.crop = 1;
  }
}

}  // namespace

Json CardDraft::to_json(const std::filesystem::path& folder) const {
  Json json = pipeline::card_to_json(card, folder);
  if (card.input.channels != pipeline::ChannelOrder::gray) json["input"]["channels"] = nullptr;
  if (card.output.decoder == "yolov4") json["output"]["anchors"] = nullptr;
  return json;
}

std::optional<CardDraft> draft_card(const ModelFile& file, const engine::Graph& prepared) {
  if (prepared.inputs.size() != 1) return std::nullopt;
  const engine::Shape& shape = prepared.type_of(prepared.inputs[0]).shape;
  if (shape.size() != 4 || shape[0] != 1) return std::nullopt;
  const pipeline::PictureShape picture(shape, pipeline::Layout::automatic);
  if (picture.channels != 1 && picture.channels != 3) return std::nullopt;

  CardDraft draft;
  pipeline::Card& card = draft.card;
  card.onnx = file.path;
  card.description = metadata_value(prepared, "description");
  card.input.width = file.width;
  card.input.height = file.height;
  if (picture.channels == 1) {
    card.input.channels = pipeline::ChannelOrder::gray;
  } else {
    draft.advice.emplace_back(
        "Set input.channels to \"RGB\" or \"BGR\", as in training. `spotter doctor` can check it.");
  }
  draft_output(prepared, draft);
  draft_preprocessing(file.graph, draft);
  return draft;
}

}  // namespace spotter::clients
