#include "calibration/audit/window.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace spotter::calibration {
namespace {

constexpr int kAllClasses = -1;
constexpr int kFewestFrames = 30;
// A degraded model has recovered when it is this much of the way from the bound to perfect.
constexpr double kRecoveryMargin = 0.2;

void push_bounded(std::deque<AuditedFrame>& frames, AuditedFrame frame) {
  frames.push_back(std::move(frame));
  if (frames.size() > AuditWindow::kFrames) frames.pop_front();
}

Agreement summary_of(const std::deque<AuditedFrame>& frames) {
  std::vector<FrameComparison> comparisons;
  comparisons.reserve(frames.size());
  for (const AuditedFrame& frame : frames) comparisons.push_back(frame.comparison);
  return summarize_agreement(comparisons, Sampling::consecutive);
}

int frames_with_labels(const Agreement& agreement) {
  int frames = 0;
  for (const ClassAgreement& entry : agreement.classes) frames += entry.frames;
  return std::min<int>(frames, agreement.frames);
}

// The worst first. Where the labels are spread over many classes, only all of them together have enough.
std::vector<ClassAgreement> with_enough_evidence(const Agreement& agreement) {
  std::vector<ClassAgreement> entries = agreement.classes;
  if (agreement.published)
    entries.push_back({kAllClasses, frames_with_labels(agreement), {}, *agreement.published});
  std::erase_if(entries, [](const ClassAgreement& entry) { return entry.frames < kFewestFrames; });
  return entries;
}

std::string figure_text(const ClassAgreement& entry, const std::vector<std::string>& classes) {
  return fmt::format(
      "agreement with FP32 on {} is {:.3f} ({:.2f} to {:.2f}) over {} frames",
      entry.class_index == kAllClasses ? "all classes" : '"' + classes[entry.class_index] + '"',
      entry.published.value, entry.published.low, entry.published.high, entry.frames);
}

}  // namespace

void AuditWindow::add(const AuditedFrame& frame) {
  if (!frame.comparison.empty()) push_bounded(all_, frame);
  for (const ClassComparison& entry : frame.comparison) {
    if (entry.published.total() > 0)
      push_bounded(by_class_[entry.class_index], {frame.time, frame.brightness, {entry}});
  }
}

void AuditWindow::drop_before(Time time) {
  const auto drop = [&](std::deque<AuditedFrame>& frames) {
    while (!frames.empty() && frames.front().time < time) frames.pop_front();
  };
  drop(all_);
  for (auto& entry : by_class_) drop(entry.second);
  std::erase_if(by_class_, [](const auto& entry) { return entry.second.empty(); });
}

Agreement AuditWindow::summary() const {
  Agreement agreement = summary_of(all_);
  agreement.classes.clear();
  for (const auto& entry : by_class_) agreement.classes.push_back(summary_of(entry.second).classes.front());
  std::ranges::stable_sort(agreement.classes, {}, [](const auto& entry) { return entry.published.value; });
  return agreement;
}

AgreementJudge::Ruling AgreementJudge::judge(const Agreement& agreement,
                                             const std::vector<std::string>& classes, double bound) {
  const auto entries = with_enough_evidence(agreement);
  // A run of bad luck must raise no alert, so it takes the whole interval or a full window.
  const auto failing = std::ranges::find_if(entries, [&](const ClassAgreement& entry) {
    const auto [value, low, high] = entry.published;
    return high < bound || (entry.frames >= AuditWindow::kFrames && value < bound) ||
           (entry.class_index == culprit_ && value < bound + kRecoveryMargin * (1 - bound));
  });
  culprit_.reset();
  if (failing != entries.end()) {
    culprit_ = failing->class_index;
    return {State::degraded,
            fmt::format("{}, {} the bound of {}", figure_text(*failing, classes),
                        failing->published.value < bound ? "under" : "not yet clear of", bound)};
  }
  if (entries.empty()) {
    return {State::too_little_evidence, fmt::format("{} audited frames have labels, and {} are needed",
                                                    frames_with_labels(agreement), kFewestFrames)};
  }
  const ClassAgreement& worst =
      *std::ranges::min_element(entries, {}, [](const auto& entry) { return entry.published.value; });
  if (worst.published.value >= bound) return {State::ok, "at its lowest, " + figure_text(worst, classes)};
  return {State::too_little_evidence,
          fmt::format("{}, too few to tell if it is under {}", figure_text(worst, classes), bound)};
}

std::string_view to_string(AuditState state) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "degraded", "too little evidence", "unaudited"};
  return kNames[static_cast<int>(state)];
}

}  // namespace spotter::calibration
