#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pipeline/decode/label.h"

// The loops that touch every raw score or every kept box, with vector instructions.
namespace spotter::pipeline {

// The first index from `start` on whose value is at least `floor`, or the size.
size_t find_at_least(std::span<const float> values, size_t start, float floor);

// The first index of the largest value. It is a valid index even if there are NaNs.
int index_of_largest(std::span<const float> values);

// `table` has rows as long as `maxima`.
void column_maxima(std::span<const float> table, std::span<float> maxima);

// The sum of exp(value - shift).
float sum_of_exponentials(std::span<const float> values, float shift);

// Boxes stored by column. Only those of the same group can suppress each other.
struct BoxColumns {
  std::vector<float> left, top, right, bottom, group;
};

// Whether a box of `group` overlaps `box` with an intersection over union above `limit`.
bool any_overlap(const BoxColumns& boxes, const Box& box, float group, float limit);

}  // namespace spotter::pipeline
