#include "calibration/quantizer/quantize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "calibration/fitting/fit.h"
#include "calibration/qdq/padding_guard.h"
#include "calibration/quantizer/candidates.h"
#include "calibration/quantizer/hold_out.h"
#include "calibration/quantizer/ranking.h"
#include "common/error.h"
#include "common/files.h"
#include "common/suggest.h"
#include "engine/onnx/onnx_file.h"
#include "engine/passes/prepare.h"
#include "engine/runtime/session.h"

namespace spotter::calibration {
namespace {

// With less of the multiplications in INT8, a model is hardly faster than its original.
constexpr double kLeastInt8Share = 0.25;

double multiplications_of(const std::vector<Layer>& layers) {
  return std::accumulate(layers.begin(), layers.end(), 0.0,
                         [](double sum, const Layer& layer) { return sum + layer.multiplications; });
}

// The best of a few runs on one core, by step.
std::map<std::string, double> step_milliseconds(const pipeline::Network& network) {
  const auto& steps = network.model()->steps();
  engine::Session session(network.model());
  std::vector<double> seconds(steps.size());
  std::vector<double> least(steps.size(), HUGE_VAL);
  for (int run = 0; run < 7; ++run) {
    session.run(nullptr, seconds);
    std::ranges::transform(least, seconds, least.begin(), std::ranges::min);
  }
  std::map<std::string, double> result;
  for (size_t i = 0; i < steps.size(); ++i) result[steps[i].name] += 1000 * least[i];
  return result;
}

double total_of(const std::map<std::string, double>& milliseconds) {
  return std::accumulate(milliseconds.begin(), milliseconds.end(), 0.0,
                         [](double sum, const auto& step) { return sum + step.second; });
}

class Quantizer {
 public:
  Quantizer(const SourceModel& source, FrameSplit frames, const QuantizeOptions& options, Job& job)
      : source_(source),
        frames_(std::move(frames)),
        options_(options),
        job_(job),
        layers_(find_layers(source.graph, engine::Wiring(source.graph))),
        multiplications_(multiplications_of(layers_)),
        report_{.calibration_frames = frames_.calibration.size(),
                .held_out = frames_.held_out,
                .max_drop = options.max_drop} {}

  Quantization run() && {
    set_aside_requested_layers();
    // Wrong labels would mislead the channel check, so the baseline comes before it.
    const AccuracyCheck check(source_.network, frames_.check, job_);
    if (options_.check_channels) check_channels();
    const Candidates candidates{source_, fit_parameters(source_.card, Placement(source_.graph, layers_),
                                                        frames_.calibration, options_.fit, job_)};
    report_.measured = check.measure(candidates.network(layers_), "Checking INT8");
    if (!report_.measured.meets(options_.max_drop)) return_layers_to_float(candidates, check);
    report_.int8_layers = layers_.size();
    engine::Graph graph = engine::prepare(candidates.graph(layers_));
    guard_padded_convolutions(graph);
    return {engine::serialize_onnx(graph), std::move(report_)};
  }

 private:
  void set_aside_requested_layers() {
    std::vector<std::string> names;
    for (const Layer& layer : layers_) names.push_back(layer.name());
    for (const auto& name : options_.keep_float) {
      if (std::ranges::count(names, name) == 0) {
        fail("the model has no layer '{}' to keep in float; {}", name, suggest(name, names));
      }
      const auto layer = std::ranges::find(layers_, name, &Layer::name);
      if (layer == layers_.end()) continue;
      report_.float_layers.push_back({.name = name, .share = layer->multiplications / multiplications_});
      layers_.erase(layer);
    }
    if (layers_.empty()) {
      fail("{} has no convolution or matrix product with constant weights left to quantize",
           source_.card.onnx.string());
    }
  }

  // Confidence alone can mislead, so only labels stop the work.
  void check_channels() {
    const bool labelled = frames_.check.can_score(scoring_task(*source_.network, frames_.check));
    const ChannelCheck& check = report_.channel_check.emplace(
        check_channel_order(source_.network, labelled ? frames_.check : frames_.calibration, job_));
    if (labelled && check.verdict == Verdict::suspect) {
      fail("{}. If the card is right, add --no-channel-check", check.reason);
    }
  }

  // Doubles the number of float layers until the bound holds, then halves the gap to the last failure.
  void return_layers_to_float(const Candidates& candidates, const AccuracyCheck& check) {
    Ranking ranking(candidates, layers_, frames_.calibration, job_);
    std::vector<RankedLayer> ranked;
    const auto all_but = [&](size_t count) {
      std::vector<Layer> rest = layers_;
      for (const RankedLayer& worse : std::span(ranked).first(count)) {
        std::erase_if(rest, [&](const Layer& layer) { return layer.node == worse.layer.node; });
      }
      return rest;
    };
    // As many of `wanted` as leave enough in INT8.
    const auto affordable = [&](size_t wanted) {
      for (size_t count = 0; count < wanted; ++count) {
        if (count == ranked.size()) ranked.push_back(ranking.next());
        if (multiplications_of(all_but(count + 1)) < kLeastInt8Share * multiplications_) return count;
      }
      return wanted;
    };

    Measurement best = report_.measured;
    size_t failing = 0;
    std::optional<size_t> passing;
    while (!passing || *passing - failing > 1) {
      const size_t count = passing ? (failing + *passing) / 2 : affordable(std::max<size_t>(2 * failing, 1));
      if (count == failing) refuse(best, failing);
      const Measurement measured =
          check.measure(candidates.network(all_but(count)), fmt::format("Checking with {} in float", count));
      if (measured.drop.value < best.drop.value) best = measured;
      if (measured.meets(options_.max_drop)) {
        passing = count;
        report_.measured = measured;
      } else {
        failing = count;
      }
    }
    report_float_layers(std::span(ranked).first(*passing), *candidates.network(layers_),
                        *candidates.network(all_but(*passing)));
    layers_ = all_but(*passing);
  }

  [[noreturn]] void refuse(const Measurement& best, size_t float_layers) const {
    fail(
        "the drop in {} cannot be kept within {}: on {} frames it is {:.4f} at best, with up to {} of {} "
        "layers in float. Check that the calibration frames resemble those to check on, use more of both, or "
        "raise --max-drop",
        best.metric, options_.max_drop, best.frames, best.drop.value, float_layers, layers_.size());
  }

  void report_float_layers(std::span<const RankedLayer> returned, const pipeline::Network& all_int8,
                           const pipeline::Network& as_written) {
    auto before = step_milliseconds(all_int8);
    auto after = step_milliseconds(as_written);
    report_.speed = {total_of(before), total_of(after)};
    for (const auto& [layer, harm] : returned) {
      report_.float_layers.push_back({layer.name(), harm, layer.multiplications / multiplications_,
                                      after[layer.name()] - before[layer.name()]});
    }
  }

  const SourceModel& source_;
  FrameSplit frames_;
  const QuantizeOptions& options_;
  Job& job_;
  std::vector<Layer> layers_;  // those that are to run in INT8
  double multiplications_;     // of all layers
  QuantizationReport report_;
};

}  // namespace

Quantization quantize(const SourceModel& source, const Dataset& calibration,
                      const std::optional<Dataset>& validation, const QuantizeOptions& options, Job& job) {
  return Quantizer(source, split_frames(calibration, validation, options.most_frames), options, job).run();
}

pipeline::Card quantized_card(const SourceModel& source, const std::filesystem::path& card_file) {
  pipeline::Card card = source.card;
  card.file = std::filesystem::absolute(card_file);
  card.onnx = std::filesystem::path(card.file).replace_extension(".onnx");
  card.reference = source.card.file;
  return card;
}

void write_model(const pipeline::Card& card, const std::string& onnx) {
  write_file_atomically(card.onnx, onnx);
  pipeline::write_card(card, card.file);
}

}  // namespace spotter::calibration
