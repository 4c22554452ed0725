#include "calibration/report/html_report.h"

#include "calibration/report/markup.h"
#include "calibration/report/worst_frames.h"

namespace spotter::calibration {
namespace {

void add_curves(const Scores& scores, const std::string& whose, Plot& by_threshold, Plot& by_recall) {
  Plot::Line precision{"precision, " + whose};
  Plot::Line recall{"recall, " + whose};
  Plot::Line trade{whose};
  for (const OperatingPoint& point : scores.mistakes.all.curve.points()) {
    const double found = point.recall().value_or(0);
    recall.points.emplace_back(point.threshold, found);
    if (const auto right = point.precision()) {
      precision.points.emplace_back(point.threshold, *right);
      trade.points.emplace_back(found, *right);
    }
  }
  by_threshold.lines.insert(by_threshold.lines.end(), {precision, recall});
  by_recall.lines.push_back(trade);
}

Plot agreement_plot(const Evaluation& evaluation, const Comparison& comparison) {
  Plot::Line line{"all classes"};
  // Below this, the partners of findings may have been left out of the predictions.
  constexpr int kLowestPercent = 15;
  for (int percent = kLowestPercent; percent < 100; percent += 5) {
    const pipeline::Selection thresholds({percent / 100.0f}, evaluation.network->classes());
    Matches matches;
    for (const auto& frame :
         compare_frames(evaluation.task, comparison.predictions, evaluation.predictions, thresholds)) {
      matches += sum_of_classes(frame).published;
    }
    if (matches.total() > 0)
      line.points.emplace_back(percent / 100.0, 1.0 * matches.agreed / matches.total());
  }
  return {"Published agreement against threshold", "threshold", {line}};
}

std::string plots_html(const Evaluation& evaluation) {
  std::string html;
  const auto& comparison = evaluation.comparison;
  if (evaluation.scores) {
    Plot by_threshold{"Precision and recall against threshold", "threshold"};
    Plot by_recall{"Precision against recall", "recall"};
    add_curves(*evaluation.scores, "model", by_threshold, by_recall);
    if (comparison && comparison->scores) add_curves(*comparison->scores, "against", by_threshold, by_recall);
    html += plot_html(by_threshold) + plot_html(by_recall);
  }
  if (comparison) html += plot_html(agreement_plot(evaluation, *comparison));
  return html;
}

std::vector<ReportTable> gap_tables(const Dataset& dataset) {
  ReportTable files{"Skipped", {"File", "Reason"}};
  for (const auto& [name, reason] : dataset.skipped()) files.rows.push_back({name, reason});
  ReportTable classes{"Classes that were left out", {"Class", ">Labels", "Reason"}};
  for (const auto& [name, labels, reason] : dataset.unmatched_classes()) {
    classes.rows.push_back({name, std::to_string(labels), reason});
  }
  return {files, classes};
}

std::string side_by_side(const std::string& html) { return "<div class=\"row\">\n" + html + "</div>\n"; }

std::string tables_html(std::span<const ReportTable> tables) {
  std::string html;
  for (const ReportTable& table : tables) {
    if (!table.rows.empty()) html += table_html(table);
  }
  return side_by_side(html);
}

}  // namespace

std::string html_report(const Evaluation& evaluation, Job& job) {
  const auto summary = summary_tables(evaluation);
  return page_html("Evaluation of " + evaluation.network->name(),
                   table_html(summary.front()) + tables_html(std::span(summary).subspan(1)) +
                       side_by_side(plots_html(evaluation)) + tables_html(detail_tables(evaluation)) +
                       tables_html(gap_tables(evaluation.dataset)) + worst_frames_html(evaluation, job));
}

}  // namespace spotter::calibration
