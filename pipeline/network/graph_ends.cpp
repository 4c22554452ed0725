#include "pipeline/network/graph_ends.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/error.h"
#include "pipeline/card/label_file.h"

namespace spotter::pipeline {
namespace {

// Whether all of a tensor's values come from a Sigmoid or a Softmax, and were at most moved or rounded since.
bool is_squashed(const engine::Wiring& wiring, const std::string& tensor) {
  static const std::set<std::string_view> kMoves = {
      "Reshape", "Transpose", "Flatten", "Squeeze",        "Unsqueeze",       "Identity",
      "Cast",    "Slice",     "Split",   "QuantizeLinear", "DequantizeLinear"};
  std::set<std::string> seen = {tensor};
  for (std::vector<std::string> open = {tensor}; !open.empty();) {
    const engine::Node* node = wiring.producer(open.back());
    open.pop_back();
    if (node != nullptr && (node->op == "Sigmoid" || node->op == "Softmax")) continue;
    if (node == nullptr || (node->op != "Concat" && !kMoves.contains(node->op))) return false;
    for (const std::string& source :
         std::span(node->inputs).first(node->op == "Concat" ? node->inputs.size() : 1)) {
      if (seen.insert(source).second) open.push_back(source);
    }
  }
  return true;
}

}  // namespace

PictureShape::PictureShape(const engine::Shape& shape, Layout layout) {
  if (shape.size() != 4 || shape[0] > 1) {
    fail(
        "the model's input has the shape {}, but a picture needs [1, channels, height, width] or [1, height, "
        "width, channels]; export it with a batch of 1",
        engine::to_string(shape));
  }
  const auto may_be_channels = [](std::int64_t length) { return length == 1 || length == 3; };
  channels_last = layout == Layout::automatic ? may_be_channels(shape[3]) && !may_be_channels(shape[1])
                                              : layout == Layout::nhwc;
  channels = shape[channels_last ? 3 : 1];
  height = shape[channels_last ? 1 : 2];
  width = shape[channels_last ? 2 : 3];
}

engine::Shape PictureShape::shape() const {
  return channels_last ? engine::Shape{1, height, width, channels}
                       : engine::Shape{1, channels, height, width};
}

PictureShape picture_shape(const InputSpec& input, const engine::Graph& graph) {
  if (graph.inputs.size() != 1) {
    fail("the model has {} inputs ({}); export it with the picture as its only one", graph.inputs.size(),
         fmt::join(graph.inputs, ", "));
  }
  const engine::Shape& shape = graph.type_of(graph.inputs[0]).shape;
  PictureShape picture(shape, input.layout);
  if (picture.channels >= 0 && picture.channels != channel_count(input.channels)) {
    fail(
        "input.channels is {}, but the model's input {} has {} channel{}; check input.channels and "
        "input.layout",
        to_string(input.channels), engine::to_string(shape), picture.channels,
        picture.channels == 1 ? "" : "s");
  }
  picture.channels = channel_count(input.channels);
  if (input.width > 0) picture.width = input.width;
  if (input.height > 0) picture.height = input.height;
  if (picture.width <= 0 || picture.height <= 0) {
    fail("the model leaves its input size open; set input.width and input.height in the card");
  }
  if (std::max(picture.width, picture.height) > kMaxInputSide) {
    fail("the model's input is {}x{}, over the limit of {} a side", picture.width, picture.height,
         kMaxInputSide);
  }
  return picture;
}

DecoderSetup decoder_setup(const Card& card, const engine::Graph& graph, size_t outputs) {
  const PictureShape picture = picture_shape(card.input, graph);
  DecoderSetup setup{card.output, static_cast<int>(picture.width), static_cast<int>(picture.height)};
  setup.labels = card.labels.empty() ? labels_from_metadata(graph.metadata) : card.labels;
  const engine::Wiring wiring(graph);
  for (const std::string& name : std::span(graph.outputs).first(outputs)) {
    setup.outputs.push_back(graph.type_of(name));
    setup.output_names.push_back(name);
    setup.squashed.push_back(is_squashed(wiring, name));
  }
  return setup;
}

}  // namespace spotter::pipeline
