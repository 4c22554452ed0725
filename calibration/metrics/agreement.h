#pragma once

#include <optional>
#include <span>
#include <vector>

#include "calibration/metrics/estimate.h"
#include "calibration/metrics/prediction.h"
#include "pipeline/decode/thresholds.h"

// How closely a candidate model follows a reference on the same frames. No labels are involved, so none
// of this is accuracy.
namespace spotter::calibration {

// How far below its threshold the other model may stay and still agree with a published label.
inline constexpr float kPublishedMargin = 0.1f;

// Both models must report findings down to this score, or what they nearly agree on counts as lost.
float comparison_floor(const pipeline::Selection& thresholds);

// The score of the finding's most confident counterpart among `others`, or 0.
float partner_score(Task task, const Finding& finding, std::span<const Finding> others);

struct Matches {
  int agreed = 0;    // findings of either model that have a partner
  int missed = 0;    // the reference's that have none
  int invented = 0;  // the candidate's that have none

  int total() const { return agreed + missed + invented; }
  Ratio ratio() const { return {1.0 * agreed, 1.0 * total()}; }
  Matches& operator+=(const Matches& other);
  bool operator==(const Matches&) const = default;
};

struct ClassComparison {
  int class_index = 0;
  // Detectors: findings from 0.4 up, whose partner has IoU 0.5 and score 0.25. Classifiers: the top class.
  Matches plain;
  // Findings that pass their threshold, whose partner misses it by kPublishedMargin at most.
  Matches published;
  // The absolute change of score over the reference's findings from 0.25 up, or of its top class.
  Ratio score_error;
};

// The classes that occur in a frame, in order.
using FrameComparison = std::vector<ClassComparison>;

FrameComparison compare_frame(Task task, std::span<const Finding> reference,
                              std::span<const Finding> candidate, const pipeline::Selection& thresholds);
// Both hold the same frames.
std::vector<FrameComparison> compare_frames(Task task, const Predictions& reference,
                                            const Predictions& candidate,
                                            const pipeline::Selection& thresholds);

// A frame's classes added up.
ClassComparison sum_of_classes(const FrameComparison& frame);

struct ClassAgreement {
  int class_index = 0;
  int frames = 0;  // in which either model would publish the class
  Matches matches;
  Estimate published;
};

// A figure is unset where the frames hold no evidence for it.
struct Agreement {
  size_t frames = 0;
  size_t frames_with_findings = 0;  // those that count towards `agreement`
  Matches matches;                  // behind `agreement`
  std::optional<Estimate> agreement;
  std::optional<Estimate> score_error;
  std::optional<Estimate> published;    // over all classes
  std::vector<ClassAgreement> classes;  // the lowest published agreement first

  // Of the classes seen in `fewest_frames` frames or more; null if there is none.
  const ClassAgreement* worst_class(int fewest_frames) const;
};

Agreement summarize_agreement(std::span<const FrameComparison> frames, Sampling sampling);

// Two candidates against one reference on the same frames: the second's figures less the first's.
struct AgreementChange {
  struct OfClass {
    int class_index = 0;
    int frames = 0;  // in which any of the three models would publish the class
    Estimate published;
  };

  std::optional<Estimate> agreement;
  std::optional<Estimate> score_error;
  std::optional<Estimate> published;
  std::vector<OfClass> classes;  // the largest loss first
};

AgreementChange agreement_change(std::span<const FrameComparison> before,
                                 std::span<const FrameComparison> after, Sampling sampling);

}  // namespace spotter::calibration
