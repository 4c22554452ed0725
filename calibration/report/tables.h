#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/evaluation/evaluation.h"

// An evaluation in words and numbers, for the terminal and the HTML page alike.
namespace spotter::calibration {

struct ReportTable {
  std::string title;
  std::vector<std::string> headings;  // one that starts with '>' is over numbers
  std::vector<std::vector<std::string>> rows;
};

// The model, the dataset and the main figures.
std::vector<ReportTable> summary_tables(const Evaluation& evaluation);
// By class, the worst first, and the commonest confusions.
std::vector<ReportTable> detail_tables(const Evaluation& evaluation);

// Such as "0.957 (0.931 to 0.974)", or "no evidence".
std::string format_estimate(const std::optional<Estimate>& estimate);
// In points, such as "-0.4 (-1.1 to +0.3)".
std::string format_change(const std::optional<Estimate>& change);
// Such as "27.9", or "-".
std::string format_points(std::optional<double> fraction);

}  // namespace spotter::calibration
