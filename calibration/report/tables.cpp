#include "calibration/report/tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace spotter::calibration {
namespace {

std::string describe_model(const pipeline::Network& network) {
  return fmt::format("{} ({}, version {})", network.name(), network.precision(), network.version());
}

ReportTable subject_table(const Evaluation& evaluation) {
  const size_t skipped = evaluation.dataset.skipped().size();
  ReportTable table{"", {"", ""}, {{"Model", describe_model(*evaluation.network)}}};
  if (evaluation.comparison)
    table.rows.push_back({"Against", describe_model(*evaluation.comparison->reference)});
  table.rows.push_back(
      {"Dataset", fmt::format("{}, {} frames{}", evaluation.dataset.format(), evaluation.predictions.size(),
                              skipped > 0 ? fmt::format(", {} skipped", skipped) : "")});
  return table;
}

ReportTable accuracy_table(const Evaluation& evaluation, const Scores& scores) {
  const Comparison* comparison = evaluation.comparison ? &*evaluation.comparison : nullptr;
  ReportTable table{fmt::format("{} on {} frames, in percent",
                                evaluation.dataset.model_labelled() ? "Scores against model-made labels"
                                                                    : "Accuracy against labels",
                                scores.labelled_frames),
                    {"", ">Model", "95% interval"}};
  if (comparison) table.headings.insert(table.headings.end(), {">Against", "Difference"});
  for (size_t i = 0; i < scores.figures.size(); ++i) {
    auto& row = table.rows.emplace_back();
    row = {std::string(scores.figures[i].title), format_points(scores.figures[i].value),
           i > 0 ? ""
                 : fmt::format("{} to {}", format_points(scores.accuracy.low),
                               format_points(scores.accuracy.high))};
    if (!comparison || !comparison->scores) continue;
    const double other = comparison->scores->figures[i].value;
    row.push_back(format_points(other));
    row.push_back(i > 0 ? fmt::format("{:+.1f}", 100 * (scores.figures[i].value - other))
                        : format_change(comparison->accuracy_change));
  }
  return table;
}

ReportTable threshold_table(const Evaluation& evaluation, const Scores& scores) {
  const auto row = [](const OperatingPoint& point, std::string note) {
    return std::vector{fmt::format("{}", point.threshold), format_points(point.precision()),
                       format_points(point.recall()), std::to_string(point.published), std::move(note)};
  };
  ReportTable table{"Precision and recall", {">Threshold", ">Precision", ">Recall", ">Labels", ""}};
  table.rows.push_back(row(scores.mistakes.all.point, ""));
  const double wanted = evaluation.options.wanted_precision;
  const auto point = scores.mistakes.all.curve.lowest_with(wanted);
  const std::string aim = fmt::format("a precision of {}", format_points(wanted));
  table.rows.push_back(point ? row(*point, "the lowest threshold for " + aim)
                             : std::vector<std::string>{"-", "-", "-", "-", "no threshold gives " + aim});
  return table;
}

ReportTable agreement_table(const Evaluation& evaluation, const Agreement& agreement) {
  const Matches& matches = agreement.matches;
  return {"Agreement between the models, with 95% intervals",
          {"", ""},
          {{"Agreement", format_estimate(agreement.agreement)},
           {"Score error", format_estimate(agreement.score_error)},
           {fmt::format("Published agreement at {}", evaluation.options.threshold),
            format_estimate(agreement.published)},
           {"Frames with findings", std::to_string(agreement.frames_with_findings)},
           {"Missed, invented", fmt::format("{}, {}", matches.missed, matches.invented)}}};
}

ReportTable class_table(const Evaluation& evaluation, const Scores& scores) {
  constexpr size_t kShownFigures = 2;
  std::vector<std::pair<int, std::vector<Figure>>> classes(scores.classes.begin(), scores.classes.end());
  std::ranges::stable_sort(classes, {}, [](const auto& entry) { return entry.second.front().value; });
  const size_t shown = std::min(kShownFigures, classes.front().second.size());
  ReportTable table{"Classes, the weakest first", {"Class", ">Objects"}};
  for (size_t i = 0; i < shown; ++i)
    table.headings.push_back(fmt::format(">{}", classes.front().second[i].title));
  table.headings.insert(
      table.headings.end(),
      {">Precision", ">Recall",
       fmt::format(">Threshold for {}", format_points(evaluation.options.wanted_precision))});
  for (const auto& [class_index, figures] : classes) {
    const auto& [curve, point] = scores.mistakes.classes.at(class_index);
    const auto precise = curve.lowest_with(evaluation.options.wanted_precision);
    std::vector row{evaluation.network->classes()[class_index], std::to_string(point.objects)};
    for (size_t i = 0; i < shown; ++i) row.push_back(format_points(figures[i].value));
    row.insert(row.end(), {format_points(point.precision()), format_points(point.recall()),
                           precise ? fmt::format("{:.2f}", precise->threshold) : "-"});
    table.rows.push_back(std::move(row));
  }
  return table;
}

ReportTable confusion_table(const Evaluation& evaluation, const Scores& scores) {
  std::vector<std::pair<std::pair<int, int>, size_t>> pairs(scores.mistakes.confusion.begin(),
                                                            scores.mistakes.confusion.end());
  std::ranges::stable_sort(pairs, std::greater{}, [](const auto& entry) { return entry.second; });
  const auto name = [&](int class_index) {
    return class_index == Mistakes::kNothing ? "(nothing)" : evaluation.network->classes()[class_index];
  };
  ReportTable table{"Confusions, the commonest first", {"Labelled as", "Reported as", ">Times"}};
  for (const auto& [classes, count] : pairs) {
    if (classes.first == classes.second) continue;
    table.rows.push_back({name(classes.first), name(classes.second), std::to_string(count)});
  }
  return table;
}

ReportTable class_agreement_table(const Agreement& agreement, const std::vector<std::string>& classes) {
  ReportTable table{"Published agreement by class, the lowest first",
                    {"Class", ">Frames", "Agreement", ">Missed", ">Invented"}};
  for (const ClassAgreement& entry : agreement.classes) {
    table.rows.push_back({classes[entry.class_index], std::to_string(entry.frames),
                          format_estimate(entry.published), std::to_string(entry.matches.missed),
                          std::to_string(entry.matches.invented)});
  }
  return table;
}

}  // namespace

std::vector<ReportTable> summary_tables(const Evaluation& evaluation) {
  std::vector tables{subject_table(evaluation)};
  if (evaluation.scores) {
    tables.push_back(accuracy_table(evaluation, *evaluation.scores));
    tables.push_back(threshold_table(evaluation, *evaluation.scores));
  }
  if (evaluation.comparison) tables.push_back(agreement_table(evaluation, evaluation.comparison->agreement));
  return tables;
}

std::vector<ReportTable> detail_tables(const Evaluation& evaluation) {
  std::vector<ReportTable> tables;
  if (evaluation.scores) {
    tables.push_back(class_table(evaluation, *evaluation.scores));
    tables.push_back(confusion_table(evaluation, *evaluation.scores));
  }
  if (evaluation.comparison) {
    tables.push_back(class_agreement_table(evaluation.comparison->agreement, evaluation.network->classes()));
  }
  std::erase_if(tables, [](const ReportTable& table) { return table.rows.empty(); });
  return tables;
}

std::string format_estimate(const std::optional<Estimate>& estimate) {
  if (!estimate) return "no evidence";
  return fmt::format("{:.3f} ({:.3f} to {:.3f})", estimate->value, estimate->low, estimate->high);
}

std::string format_change(const std::optional<Estimate>& change) {
  if (!change) return "no evidence";
  return fmt::format("{:+.1f} ({:+.1f} to {:+.1f})", 100 * change->value, 100 * change->low,
                     100 * change->high);
}

std::string format_points(std::optional<double> fraction) {
  return fraction ? fmt::format("{:.1f}", 100 * *fraction) : "-";
}

}  // namespace spotter::calibration
