#include "calibration/doctor/divergence.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "calibration/evaluation/predict.h"

namespace spotter::calibration {
namespace {

constexpr size_t kDivergenceFrames = 16;

std::vector<std::string> common_layer_results(const engine::Graph& reference,
                                              const engine::Graph& quantized) {
  std::vector<std::string> names;
  for (const engine::Node& node : reference.nodes) {
    if (node.op != "Conv" && node.op != "ConvTranspose" && node.op != "Gemm" && node.op != "MatMul") continue;
    const auto counterpart = quantized.types.find(node.outputs[0]);
    if (counterpart != quantized.types.end() && counterpart->second == reference.type_of(node.outputs[0])) {
      names.push_back(node.outputs[0]);
    }
  }
  return names;
}

struct Energy {
  double signal = 0;
  double noise = 0;

  void add(std::span<const float> expected, std::span<const float> actual) {
    for (size_t i = 0; i < expected.size(); ++i) {
      signal += double{expected[i]} * expected[i];
      noise += std::pow(double{actual[i]} - expected[i], 2);
    }
  }
};

struct WorkspacePair {
  WorkspacePair(const std::shared_ptr<const pipeline::Network>& reference_network,
                const std::shared_ptr<const pipeline::Network>& quantized_network)
      : reference(reference_network), quantized(quantized_network) {}

  pipeline::Workspace reference;
  pipeline::Workspace quantized;
};

std::vector<Energy> measure_taps(const std::shared_ptr<const pipeline::Network>& reference,
                                 const std::shared_ptr<const pipeline::Network>& quantized, size_t taps,
                                 const Dataset& dataset, Job& job) {
  std::vector<std::optional<WorkspacePair>> workspaces(job.pool().size());
  std::vector<Energy> energies(taps);
  const auto run = [&](const Sample& sample, int slot) {
    if (!workspaces[slot]) workspaces[slot].emplace(reference, quantized);
    for (pipeline::Workspace* workspace : {&workspaces[slot]->reference, &workspaces[slot]->quantized}) {
      load_sample(*workspace, sample);
      workspace->run();
    }
  };
  const auto add = [&](const Sample&, int slot) {
    const auto expected = workspaces[slot]->reference.outputs().last(taps);
    const auto actual = workspaces[slot]->quantized.outputs().last(taps);
    for (size_t i = 0; i < taps; ++i) energies[i].add(expected[i].as<float>(), actual[i].as<float>());
  };
  dataset.spread(kDivergenceFrames).for_each(job, "Comparing layers", run, add);
  return energies;
}

// Carries each measured error down the graph to the next layer that was measured.
std::vector<LayerDivergence> trace_errors(const engine::Graph& graph, std::map<std::string, double> errors) {
  std::vector<LayerDivergence> layers;
  for (const engine::Node& node : graph.nodes) {
    double before = 0;
    for (const std::string& input : node.inputs) {
      if (errors.contains(input)) before = std::max(before, errors[input]);
    }
    if (errors.contains(node.outputs[0]))
      layers.push_back({node.name, node.op, errors[node.outputs[0]], before});
    for (const std::string& output : node.outputs) errors.emplace(output, before);
  }
  return layers;
}

}  // namespace

std::vector<LayerDivergence> find_divergence(const pipeline::Card& quantized, const pipeline::Card& reference,
                                             const Dataset& dataset, Job& job) {
  const engine::Graph reference_graph = pipeline::load_graph(reference);
  const engine::Graph quantized_graph = pipeline::load_graph(quantized);
  const auto taps = common_layer_results(reference_graph, quantized_graph);
  if (taps.empty()) return {};
  const auto energies = measure_taps(std::make_shared<pipeline::Network>(reference, reference_graph, taps),
                                     std::make_shared<pipeline::Network>(quantized, quantized_graph, taps),
                                     taps.size(), dataset, job);
  std::map<std::string, double> errors;
  for (size_t i = 0; i < taps.size(); ++i) {
    if (energies[i].signal > 0) errors[taps[i]] = std::sqrt(energies[i].noise / energies[i].signal);
  }
  auto layers = trace_errors(reference_graph, std::move(errors));
  std::ranges::stable_sort(layers, std::greater{}, &LayerDivergence::added);
  return layers;
}

}  // namespace spotter::calibration
