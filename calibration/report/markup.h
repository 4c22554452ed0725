#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calibration/report/tables.h"

// Pieces of the HTML page. Each escapes the text that it is given.
namespace spotter::calibration {

std::string escape_html(std::string_view text);

// A long table scrolls.
std::string table_html(const ReportTable& table);

// Both axes run from 0 to 1.
struct Plot {
  struct Line {
    std::string name;
    std::vector<std::pair<double, double>> points;
  };

  std::string title;
  std::string x_title;
  std::vector<Line> lines;  // at most four
};

std::string plot_html(const Plot& plot);

// A whole page, with its style sheet. `body` is HTML.
std::string page_html(std::string_view title, std::string_view body);

}  // namespace spotter::calibration
