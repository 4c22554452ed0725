#include "calibration/metrics/agreement.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <set>

#include "pipeline/decode/partners.h"

namespace spotter::calibration {
namespace {

using pipeline::kConfidentScore;
using pipeline::kLowestPartnerScore;
using pipeline::kPartnerScore;

using ClassTable = std::map<int, ClassComparison>;

float published_partner_score(float threshold) {
  return std::max(threshold - kPublishedMargin, threshold / 2);
}

enum class Side { reference, candidate };

void count(Matches& matches, bool has_partner, Side side) {
  ++(has_partner ? matches.agreed : side == Side::reference ? matches.missed : matches.invented);
}

void add_score_change(ClassComparison& entry, float score, float partner) {
  entry.score_error.part += std::abs(score - partner);
  entry.score_error.whole += 1;
}

void compare_detections(Side side, std::span<const Finding> own, std::span<const Finding> others,
                        const pipeline::Selection& thresholds, ClassTable& table) {
  for (const Finding& finding : own) {
    const float threshold = thresholds.threshold(finding.class_index);
    if (finding.score < std::min(threshold, side == Side::reference ? kPartnerScore : kConfidentScore)) {
      continue;
    }
    const float partner = partner_score(Task::detect, finding, others);
    ClassComparison& entry = table[finding.class_index];
    if (finding.score >= kConfidentScore) count(entry.plain, partner >= kPartnerScore, side);
    if (finding.score >= threshold) {
      count(entry.published, partner >= published_partner_score(threshold), side);
    }
    if (side == Side::reference && finding.score >= kPartnerScore) {
      add_score_change(entry, finding.score, partner >= kLowestPartnerScore ? partner : 0);
    }
  }
}

void compare_top_classes(Side side, std::span<const Finding> own, std::span<const Finding> others,
                         const pipeline::Selection& thresholds, ClassTable& table) {
  if (own.empty()) return;
  const Finding& top = own.front();
  const float partner = partner_score(Task::classify, top, others);
  if (side == Side::reference) {
    ClassComparison& entry = table[top.class_index];
    count(entry.plain, !others.empty() && others.front().class_index == top.class_index, side);
    add_score_change(entry, top.score, partner);
  }
  if (const float threshold = thresholds.threshold(top.class_index); top.score >= threshold) {
    const bool nearly_top = !others.empty() && partner >= others.front().score - kPublishedMargin;
    count(table[top.class_index].published, nearly_top && partner >= published_partner_score(threshold),
          side);
  }
}

// One Ratio a frame for each of the figures.
struct Series {
  explicit Series(std::span<const FrameComparison> frames) {
    for (const FrameComparison& frame : frames) {
      const ClassComparison sum = sum_of_classes(frame);
      agreement.push_back(sum.plain.ratio());
      score_error.push_back(sum.score_error);
      published.push_back(sum.published.ratio());
    }
  }

  std::vector<Ratio> agreement;
  std::vector<Ratio> score_error;
  std::vector<Ratio> published;
};

std::set<int> published_classes(std::span<const FrameComparison> frames) {
  std::set<int> classes;
  for (const FrameComparison& frame : frames) {
    for (const ClassComparison& entry : frame) {
      if (entry.published.total() > 0) classes.insert(entry.class_index);
    }
  }
  return classes;
}

Matches published_matches(const FrameComparison& frame, int class_index) {
  const auto entry = std::ranges::find(frame, class_index, &ClassComparison::class_index);
  return entry == frame.end() ? Matches{} : entry->published;
}

ClassAgreement summarize_class(std::span<const FrameComparison> frames, int class_index, Sampling sampling) {
  ClassAgreement result{.class_index = class_index};
  std::vector<Ratio> series;
  for (const FrameComparison& frame : frames) {
    const Matches matches = published_matches(frame, class_index);
    result.frames += matches.total() > 0;
    result.matches += matches;
    series.push_back(matches.ratio());
  }
  result.published = estimate_share(series, sampling).value_or(Estimate{});
  return result;
}

AgreementChange::OfClass change_of_class(std::span<const FrameComparison> before,
                                         std::span<const FrameComparison> after, int class_index,
                                         Sampling sampling) {
  AgreementChange::OfClass result{.class_index = class_index};
  std::vector<Ratio> old_series;
  std::vector<Ratio> new_series;
  for (size_t i = 0; i < before.size(); ++i) {
    const Ratio old_ratio = published_matches(before[i], class_index).ratio();
    const Ratio new_ratio = published_matches(after[i], class_index).ratio();
    result.frames += old_ratio.whole + new_ratio.whole > 0;
    // Where only one candidate invents the class, the other rightly found nothing.
    const auto or_rightly_empty = [](Ratio own, Ratio other) {
      return own.whole > 0 ? own : Ratio{other.whole, other.whole};
    };
    old_series.push_back(or_rightly_empty(old_ratio, new_ratio));
    new_series.push_back(or_rightly_empty(new_ratio, old_ratio));
  }
  result.published = estimate_change(old_series, new_series, sampling).value_or(Estimate{});
  return result;
}

}  // namespace

float comparison_floor(const pipeline::Selection& thresholds) {
  return std::min(kLowestPartnerScore, published_partner_score(thresholds.lowest()));
}

float partner_score(Task task, const Finding& finding, std::span<const Finding> others) {
  // A script's labels may have no box either.
  const bool anywhere = task == Task::classify || finding.box == Box{};
  float best = 0;
  for (const Finding& other : others) {
    if (other.class_index != finding.class_index) continue;
    if (anywhere || pipeline::are_in_one_place(finding.box, other.box)) best = std::max(best, other.score);
  }
  return best;
}

Matches& Matches::operator+=(const Matches& other) {
  agreed += other.agreed;
  missed += other.missed;
  invented += other.invented;
  return *this;
}

FrameComparison compare_frame(Task task, std::span<const Finding> reference,
                              std::span<const Finding> candidate, const pipeline::Selection& thresholds) {
  const auto compare_side = task == Task::classify ? compare_top_classes : compare_detections;
  ClassTable table;
  compare_side(Side::reference, reference, candidate, thresholds, table);
  compare_side(Side::candidate, candidate, reference, thresholds, table);
  FrameComparison frame;
  for (auto& [class_index, entry] : table) {
    entry.class_index = class_index;
    frame.push_back(entry);
  }
  return frame;
}

std::vector<FrameComparison> compare_frames(Task task, const Predictions& reference,
                                            const Predictions& candidate,
                                            const pipeline::Selection& thresholds) {
  assert(reference.size() == candidate.size());
  std::vector<FrameComparison> frames;
  frames.reserve(reference.size());
  for (size_t i = 0; i < reference.size(); ++i) {
    frames.push_back(compare_frame(task, reference[i].findings, candidate[i].findings, thresholds));
  }
  return frames;
}

ClassComparison sum_of_classes(const FrameComparison& frame) {
  ClassComparison sum;
  for (const ClassComparison& entry : frame) {
    sum.plain += entry.plain;
    sum.published += entry.published;
    sum.score_error.part += entry.score_error.part;
    sum.score_error.whole += entry.score_error.whole;
  }
  return sum;
}

const ClassAgreement* Agreement::worst_class(int fewest_frames) const {
  const auto worst = std::ranges::find_if(
      classes, [&](const ClassAgreement& entry) { return entry.frames >= fewest_frames; });
  return worst == classes.end() ? nullptr : &*worst;
}

Agreement summarize_agreement(std::span<const FrameComparison> frames, Sampling sampling) {
  const Series series(frames);
  Agreement result{.frames = frames.size(),
                   .agreement = estimate_share(series.agreement, sampling),
                   .score_error = estimate_mean(series.score_error, sampling),
                   .published = estimate_share(series.published, sampling)};
  for (const FrameComparison& frame : frames) {
    const Matches matches = sum_of_classes(frame).plain;
    result.matches += matches;
    result.frames_with_findings += matches.total() > 0;
  }
  for (const int class_index : published_classes(frames)) {
    result.classes.push_back(summarize_class(frames, class_index, sampling));
  }
  std::ranges::stable_sort(result.classes, {}, [](const auto& entry) { return entry.published.value; });
  return result;
}

AgreementChange agreement_change(std::span<const FrameComparison> before,
                                 std::span<const FrameComparison> after, Sampling sampling) {
  const Series old_series(before);
  const Series new_series(after);
  AgreementChange result{estimate_change(old_series.agreement, new_series.agreement, sampling),
                         estimate_change(old_series.score_error, new_series.score_error, sampling),
                         estimate_change(old_series.published, new_series.published, sampling)};
  std::set<int> classes = published_classes(before);
  classes.merge(published_classes(after));
  for (const int class_index : classes) {
    result.classes.push_back(change_of_class(before, after, class_index, sampling));
  }
  std::ranges::stable_sort(result.classes, {}, [](const auto& entry) { return entry.published.value; });
  return result;
}

}  // namespace spotter::calibration
