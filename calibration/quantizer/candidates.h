#pragma once

#include <vector>

#include "calibration/qdq/assemble.h"
#include "calibration/quantizer/source_model.h"

namespace spotter::calibration {

// The models that one calibration can give: any of the layers in INT8, and the rest in float.
struct Candidates {
  const SourceModel& source;
  Parameters parameters;

  engine::Graph graph(const std::vector<Layer>& quantized) const {
    return assemble(Placement(source.graph, quantized), parameters);
  }
  NetworkPointer network(const std::vector<Layer>& quantized) const {
    return std::make_shared<pipeline::Network>(source.card, graph(quantized));
  }
};

}  // namespace spotter::calibration
