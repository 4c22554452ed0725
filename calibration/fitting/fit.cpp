#include "calibration/fitting/fit.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "calibration/evaluation/predict.h"
#include "calibration/fitting/channel_statistics.h"
#include "calibration/fitting/input_moments.h"
#include "calibration/fitting/ranges.h"
#include "calibration/fitting/weight_rounding.h"
#include "calibration/qdq/assemble.h"
#include "common/error.h"
#include "pipeline/path/workspace.h"

namespace spotter::calibration {
namespace {

// The float network, giving each stored tensor and each layer's input with its channels last.
class TappedNetwork {
 public:
  TappedNetwork(const pipeline::Card& card, const Placement& placement) {
    engine::Graph graph = placement.graph();
    for (const Channels& stored : placement.stored()) tap(graph, stored);
    for (const Layer& layer : placement.layers()) tap(graph, layer.input);
    network_ = std::make_shared<pipeline::Network>(card, std::move(graph), names_);
  }

  const std::shared_ptr<const pipeline::Network>& network() const { return network_; }
  const engine::Tensor& find(std::span<const engine::Tensor> outputs, const Channels& channels) const {
    return outputs.last(names_.size())[places_.at(channels)];
  }

 private:
  void tap(engine::Graph& graph, const Channels& channels) {
    if (!places_.emplace(channels, names_.size()).second) return;
    const engine::Shape shape = graph.type_of(channels.tensor).shape;
    std::vector<std::int64_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + channels.axis, order.begin() + channels.axis + 1, order.end());
    const std::string& name = names_.emplace_back(fmt::format("{}/tap{}", channels.tensor, channels.axis));
    graph.nodes.push_back({.op = "Transpose",
                           .inputs = {channels.tensor},
                           .outputs = {name},
                           .attributes = {{"perm", order}},
                           .name = name});
  }

  std::vector<std::string> names_;
  std::map<Channels, size_t> places_;
  std::shared_ptr<const pipeline::Network> network_;
};

// One worker's frame, on its way into the statistics.
struct Observation {
  explicit Observation(const TappedNetwork& tapped) : workspace(tapped.network()) {}

  pipeline::Workspace workspace;
  std::vector<ChannelStatistics::Digest> digests;
  std::vector<std::vector<float>> patches;
};

class Fitter {
 public:
  Fitter(const pipeline::Card& card, const Placement& placement, const FitOptions& options, size_t frames)
      : placement_(placement), options_(options), tapped_(card, placement) {
    for (const Channels& stored : placement.stored()) {
      if (placement.holds_pixels(stored)) continue;
      features_.push_back(stored);
      statistics_.emplace_back(channel_count(placement.graph(), stored), frames, options);
    }
    for (const Layer& layer : placement.layers()) {
      moments_.emplace_back(layer, options.rounding == Rounding::compensated);
    }
  }

  void observe(const Dataset& frames, Job& job) {
    std::vector<std::optional<Observation>> slots(job.pool().size());
    frames.for_each(
        job, "Calibrating",
        [&](const Sample& sample, int slot) {
          if (!slots[slot]) slots[slot].emplace(tapped_);
          look_at(sample, *slots[slot]);
        },
        [&](const Sample&, int slot) { add(*slots[slot]); });
  }

  Parameters fit(Job& job) const {
    Parameters parameters;
    const auto& layers = placement_.layers();
    job.begin("Rounding", features_.size() + layers.size());
    code_pixels(parameters);
    code_features(parameters, job);
    for (const Layer& layer : layers) parameters.weights[layer.name()];
    job.pool().for_each(layers.size(), [&](size_t index, int) {
      const Layer& layer = layers[index];
      parameters.weights.at(layer.name()) = in_context(fmt::format("layer '{}'", layer.name()), [&] {
        return quantize_weights(placement_.graph(), layer, codings_of(placement_, parameters, layer.input),
                                moments_[index], options_);
      });
      job.advance();
    });
    return parameters;
  }

 private:
  void look_at(const Sample& sample, Observation& seen) const {
    load_sample(seen.workspace, sample);
    seen.workspace.run();
    const auto outputs = seen.workspace.outputs();
    seen.digests.resize(features_.size());
    seen.patches.resize(moments_.size());
    for (size_t i = 0; i < features_.size(); ++i) {
      statistics_[i].digest(tapped_.find(outputs, features_[i]), sample.index, seen.digests[i]);
    }
    for (size_t i = 0; i < moments_.size(); ++i) {
      moments_[i].sample(tapped_.find(outputs, placement_.layers()[i].input), sample.index, seen.patches[i]);
    }
  }

  void add(Observation& seen) {
    for (size_t i = 0; i < features_.size(); ++i) {
      in_context("tensor '" + features_[i].tensor + "'", [&] { statistics_[i].add(seen.digests[i]); });
    }
    for (size_t i = 0; i < moments_.size(); ++i) moments_[i].add(seen.patches[i]);
  }

  // Black and white show the normalization, whether the card or the graph does it.
  void code_pixels(Parameters& parameters) const {
    std::map<Channels, ChannelStatistics> extremes;
    engine::Session session(tapped_.network()->model());
    for (const int level : {0, 255}) {
      const engine::PixelBuffer pixels = session.pixels();
      for (int y = 0; y < pixels.height; ++y) {
        std::memset(pixels.data + y * pixels.row_stride, level, pixels.width * pixels.channels);
      }
      session.run();
      for (const Channels& stored : placement_.stored()) {
        if (!placement_.holds_pixels(stored)) continue;
        auto& statistics =
            extremes.try_emplace(stored, channel_count(placement_.graph(), stored), 2, FitOptions{})
                .first->second;
        ChannelStatistics::Digest digest;
        statistics.digest(tapped_.find(session.outputs(), stored), level, digest);
        statistics.add(digest);
      }
    }
    for (const auto& [stored, statistics] : extremes)
      parameters.codings[stored] = pixel_codings(statistics.records());
  }

  void code_features(Parameters& parameters, Job& job) const {
    std::set<Channels> read_by_products;
    for (const Layer& layer : placement_.layers()) {
      if (layer.is_convolution()) continue;
      for (const Origin& origin : placement_.origins(layer.input)) read_by_products.insert(*origin.stored);
    }
    for (const Channels& feature : features_) parameters.codings[feature];
    job.pool().for_each(features_.size(), [&](size_t i, int) {
      const TensorUse use{placement_.depth(features_[i]), read_by_products.contains(features_[i])};
      parameters.codings.at(features_[i]) = choose_codings(statistics_[i].records(), options_, use);
      job.advance();
    });
  }

  const Placement& placement_;
  const FitOptions& options_;
  TappedNetwork tapped_;
  std::vector<Channels> features_;  // the stored tensors that are not pixels
  std::vector<ChannelStatistics> statistics_;
  std::vector<InputMoments> moments_;
};

}  // namespace

Parameters fit_parameters(const pipeline::Card& card, const Placement& placement, const Dataset& frames,
                          const FitOptions& options, Job& job) {
  Fitter fitter(card, placement, options, frames.size());
  fitter.observe(frames, job);
  return fitter.fit(job);
}

}  // namespace spotter::calibration
