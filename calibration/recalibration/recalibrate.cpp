#include "calibration/recalibration/recalibrate.h"

#include <algorithm>

#include "calibration/audit/history.h"
#include "calibration/capture/captured_dataset.h"
#include "calibration/sampling/light.h"
#include "common/error.h"
#include "engine/onnx/onnx_file.h"

namespace spotter::calibration {
namespace {

constexpr size_t kFewestFramesOfEvidence = 3;
constexpr size_t kMostFramesToCompare = 500;

class Recalibrator {
 public:
  Recalibrator(const SourceModel& source, const std::vector<Camera>& cameras,
               const RecalibrationOptions& options, Job& job)
      : source_(source), cameras_(cameras), options_(options), job_(job) {}

  Recalibration run() && {
    for (const Camera& camera : cameras_) take_stock(camera);
    if (result_.refusal.empty()) make_candidate();
    if (!result_.refusal.empty()) return std::move(result_);
    const auto runs_candidate = [&](const Camera& camera) {
      return camera.running->version() == result_.candidate->version();
    };
    result_.unchanged = std::ranges::all_of(cameras_, runs_candidate);
    for (size_t i = 0; i < cameras_.size(); ++i) compare(cameras_[i], accuracy_sets_[i]);
    return std::move(result_);
  }

 private:
  // The first reason stands.
  void refuse(const std::string& reason) {
    if (result_.refusal.empty()) result_.refusal = reason;
  }

  void take_stock(const Camera& camera) {
    if (camera.running->classes() != source_.network->classes()) {
      fail("{} has other classes than its reference {}", camera.running->card().file.string(),
           source_.card.file.string());
    }
    std::vector<CapturedFrame> frames;
    if (CaptureStore::exists(camera.folder)) frames = CaptureStore(camera.folder).frames();
    const auto coverage = coverage_of(frames, AuditHistory(camera.folder).seconds_by_band());
    for (const BandCoverage& band : coverage) result_.coverage.push_back({camera.name, band});
    refuse(too_few_frames(camera.name, coverage));
    if (!options_.allow_gaps) refuse(gap_in_coverage(camera.name, coverage));

    accuracy_sets_.emplace_back();
    for (CapturedFrame& frame : frames) {
      (frame.set == CaptureSet::calibration ? calibration_set_ : accuracy_sets_.back())
          .push_back(std::move(frame));
    }
  }

  // The bound is on agreement, since corrected frames are usually too few to hold it against.
  Dataset without_labels(std::vector<CapturedFrame> frames) const {
    for (CapturedFrame& frame : frames) frame.corrections.reset();
    return captured_dataset(std::move(frames), *source_.network);
  }

  void make_candidate() {
    std::vector<CapturedFrame> checks;
    for (const auto& set : accuracy_sets_) checks.insert(checks.end(), set.begin(), set.end());
    QuantizeOptions options = options_.quantize;
    options.check_channels = false;  // a model's first audit has done that
    try {
      result_.quantization =
          quantize(source_, without_labels(calibration_set_),
                   without_labels(std::move(checks)).spread(kMostFramesToCompare), options, job_);
    } catch (const Error& error) {
      refuse(error.what());
      return;
    }
    result_.candidate = std::make_shared<pipeline::Network>(
        source_.card, engine::deserialize_onnx(result_.quantization->onnx));
  }

  void compare(const Camera& camera, std::vector<CapturedFrame> frames) {
    const std::string& name = camera.name;
    thin_out(frames);
    const Dataset dataset = captured_dataset(frames, *source_.network);
    const ContestRules rules{scoring_task(*source_.network, dataset), source_.network->classes(),
                             camera.thresholds, camera.running->card().file == source_.card.file,
                             options_.quantize.max_drop};
    const float floor =
        dataset.can_score(rules.task) ? kAccuracyFloor : comparison_floor({rules.thresholds, rules.classes});
    const auto found = predict({source_.network, camera.running, result_.candidate}, dataset, job_,
                               "Comparing on " + name, floor);
    const Contest contest{found[0], found[1], found[2]};

    record(name, std::nullopt, judge_contest(contest, rules));
    const size_t evidence = result_.comparisons.back().result.candidate.agreement.frames_with_findings;
    if (evidence < kFewestFramesOfEvidence) {
      refuse(
          fmt::format("only {} accuracy frames of \"{}\" show anything that the model finds, and {} are "
                      "needed. Capture while there is something to see",
                      evidence, name, kFewestFramesOfEvidence));
    }
    for (int band = 0; band < std::ssize(kBandNames); ++band) {
      const Contest part =
          part_of(contest, [&](const Prediction& frame) { return frames[frame.index].band == band; });
      if (!part.reference.empty()) record(name, band, judge_contest(part, rules));
    }
  }

  // Evenly within each band, so that a rare band keeps its frames. Corrected ones all stay.
  static void thin_out(std::vector<CapturedFrame>& frames) {
    std::map<int, size_t> counts;
    for (const CapturedFrame& frame : frames) ++counts[frame.band];
    std::map<int, size_t> passed;
    std::erase_if(frames, [&](const CapturedFrame& frame) {
      const size_t period = 1 + counts[frame.band] * counts.size() / kMostFramesToCompare;
      return !frame.corrections && passed[frame.band]++ % period != 0;
    });
  }

  void record(const std::string& stream, std::optional<int> band, ContestResult result) {
    if (!result.objection.empty()) {
      refuse(fmt::format("the new model is worse on {}\"{}\": {}",
                         band ? fmt::format("the {} frames of ", kBandNames[*band]) : "", stream,
                         result.objection));
    }
    result_.comparisons.push_back({stream, band, std::move(result)});
  }

  const SourceModel& source_;
  const std::vector<Camera>& cameras_;
  const RecalibrationOptions& options_;
  Job& job_;
  std::vector<CapturedFrame> calibration_set_;
  std::vector<std::vector<CapturedFrame>> accuracy_sets_;  // one a camera
  Recalibration result_;
};

}  // namespace

Recalibration recalibrate(const SourceModel& source, const std::vector<Camera>& cameras,
                          const RecalibrationOptions& options, Job& job) {
  return Recalibrator(source, cameras, options, job).run();
}

}  // namespace spotter::calibration
