#include "calibration/quantizer/source_model.h"

#include <algorithm>

#include "calibration/evaluation/reference.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

bool is_quantized(const engine::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const engine::Node& node) {
    return node.op.find("Quant") != std::string::npos || node.op == "DequantizeLinear" ||
           node.op.ends_with("Integer") || node.op.starts_with("QLinear");
  });
}

}  // namespace

SourceModel load_source_model(const pipeline::Card& card) {
  SourceModel source{card, pipeline::load_graph(card)};
  if (is_quantized(source.graph) && !card.reference.empty()) {
    source.card = pipeline::read_card(card.reference);
    check_against_reference(card, source.card);
    if (!card.script.empty()) source.card.script = card.script;
    source.graph = pipeline::load_graph(source.card);
  }
  if (is_quantized(source.graph)) {
    fail("{} is quantized already. Use the card of its float original, or name that card under \"reference\"",
         source.card.onnx.string());
  }
  source.card.precision = engine::FloatPrecision::fp32;
  source.network = std::make_shared<pipeline::Network>(source.card, source.graph);
  return source;
}

}  // namespace spotter::calibration
