#pragma once

#include <string>

#include "engine/graph/graph.h"
#include "pipeline/card/card.h"
#include "pipeline/decode/decoder.h"

// What the input and the outputs of a graph say about the model.
namespace spotter::pipeline {

// A picture's dimensions within an input's shape. Each is -1 where the file leaves it open.
struct PictureShape {
  // Layout::automatic takes the axis that has 1 or 3 entries for the channels.
  PictureShape(const engine::Shape& shape, Layout layout);

  engine::Shape shape() const;

  bool channels_last = false;
  std::int64_t channels = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

// The graph's one input, checked against the card and at the card's size.
PictureShape picture_shape(const InputSpec& input, const engine::Graph& graph);

// What the card's decoder is told about the first `outputs` outputs of a prepared graph.
DecoderSetup decoder_setup(const Card& card, const engine::Graph& graph, size_t outputs);

}  // namespace spotter::pipeline
