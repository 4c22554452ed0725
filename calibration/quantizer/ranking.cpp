#include "calibration/quantizer/ranking.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "calibration/metrics/agreement.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

constexpr size_t kFramesToChooseFrom = 24;
constexpr size_t kRankingFrames = 8;
constexpr size_t kFirstRuns = 4;

// The mean of roots, squared: in a plain mean, one detection lost by chance would outweigh all the rest.
double typical_change(const std::vector<FrameComparison>& frames) {
  Ratio roots;
  for (const FrameComparison& frame : frames) {
    for (const ClassComparison& of_class : frame) {
      roots.part += std::sqrt(of_class.score_error.part * of_class.score_error.whole);
      roots.whole += of_class.score_error.whole;
    }
  }
  return roots.whole > 0 ? std::pow(roots.part / roots.whole, 2) : 0;
}

}  // namespace

Ranking::Ranking(const Candidates& candidates, const std::vector<Layer>& layers, const Dataset& frames,
                 Job& job)
    : candidates_(candidates),
      job_(job),
      selection_({}, candidates.source.network->classes()),
      frames_(frames.spread(kFramesToChooseFrom)) {
  choose_frames();
  divide(layers, std::min(kFirstRuns, layers.size()));
}

void Ranking::choose_frames() {
  reference_ = predict({candidates_.source.network}, frames_, job_, "Choosing frames to rank layers on",
                       comparison_floor(selection_))
                   .front();
  std::ranges::stable_sort(reference_, std::greater(),
                           [](const Prediction& frame) { return frame.findings.size(); });
  reference_.resize(std::min(reference_.size(), kRankingFrames));
  std::ranges::sort(reference_, {}, &Prediction::index);
  std::vector<size_t> indices;
  std::ranges::transform(reference_, std::back_inserter(indices), &Prediction::index);
  frames_ = frames_.subset(indices);
}

void Ranking::divide(const std::vector<Layer>& layers, size_t parts) {
  std::vector<Run> runs(parts);
  for (size_t i = 0; i < layers.size(); ++i) runs[i * parts / layers.size()].layers.push_back(layers[i]);
  std::vector<NetworkPointer> networks(parts);
  job_.pool().for_each(parts, [&](size_t i, int) { networks[i] = candidates_.network(runs[i].layers); });
  const auto stage = fmt::format("Ranking layers, round {}", ++trials_);
  const auto found = predict(networks, frames_, job_, stage, comparison_floor(selection_));
  if (found.front().size() != reference_.size())
    fail("the calibration frames changed while they were being read");
  for (size_t i = 0; i < parts; ++i) {
    runs[i].harm =
        typical_change(compare_frames(scoring_task(*networks[i], frames_), reference_, found[i], selection_));
    runs_.push_back(std::move(runs[i]));
  }
}

RankedLayer Ranking::next() {
  while (true) {
    assert(!runs_.empty());
    const auto place = std::ranges::max_element(runs_, {}, &Run::harm);
    const Run worst = std::move(*place);
    runs_.erase(place);
    if (worst.layers.size() == 1) return RankedLayer{worst.layers.front(), worst.harm};
    divide(worst.layers, 2);
  }
}

}  // namespace spotter::calibration
