#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "calibration/metrics/prediction.h"

// Which detections of one frame are right, by the rules of each benchmark.
namespace spotter::calibration {

enum class Outcome : std::uint8_t { wrong, right, ignored };

struct Match {
  Outcome outcome = Outcome::wrong;
  int truth = -1;  // the position of the object that was found
};

// Both give one Match for each finding. The most confident findings come first and choose first.

// A finding takes the free object that it overlaps most.
std::vector<Match> match_as_coco(std::span<const Finding> findings, std::span<const Truth> truths,
                                 double least_iou);
// A finding is wrong if the object that it overlaps most is taken.
std::vector<Match> match_as_voc(std::span<const Finding> findings, std::span<const Truth> truths);

}  // namespace spotter::calibration
