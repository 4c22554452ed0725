#pragma once

#include "calibration/evaluation/predict.h"
#include "engine/graph/graph.h"
#include "pipeline/card/card.h"

namespace spotter::calibration {

// The float model that is to be quantized.
struct SourceModel {
  pipeline::Card card;
  engine::Graph graph;  // prepared
  NetworkPointer network;
};

// For a card that is quantized already, its reference. Without one, that is an Error.
SourceModel load_source_model(const pipeline::Card& card);

}  // namespace spotter::calibration
