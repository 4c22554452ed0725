#include "calibration/report/evaluation_json.h"

#include <nlohmann/json.hpp>

#include "calibration/json/metrics_json.h"

namespace spotter::calibration {
namespace {

Json point_json(const OperatingPoint& point) {
  return {{"threshold", shortest_decimal(point.threshold)},
          {"precision", number_json(point.precision())},
          {"recall", number_json(point.recall())},
          {"labels", point.published}};
}

void put_figures(Json& object, const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) object[std::string(figure.key)] = figure.value;
}

void put_accuracy(Json& object, const Scores& scores) {
  put_estimate(object, std::string(scores.figures.front().key), scores.accuracy);
  put_figures(object, scores.figures);
}

void put_tally(Json& object, const Mistakes::Tally& tally, double wanted_precision) {
  const auto precise = tally.curve.lowest_with(wanted_precision);
  object["objects"] = tally.point.objects;
  object["at_threshold"] = point_json(tally.point);
  object["at_wanted_precision"] = precise ? point_json(*precise) : Json();
}

void put_details(Json& object, const Evaluation& evaluation, const Scores& scores) {
  const auto& names = evaluation.network->classes();
  const double wanted = evaluation.options.wanted_precision;
  object["labelled_frames"] = scores.labelled_frames;
  object["wanted_precision"] = wanted;
  put_tally(object, scores.mistakes.all, wanted);
  for (const OperatingPoint& point : scores.mistakes.all.curve.points()) {
    object["thresholds"].push_back(point_json(point));
  }
  for (const auto& [class_index, figures] : scores.classes) {
    Json entry{{"label", names[class_index]}, {"class", class_index}};
    put_figures(entry, figures);
    put_tally(entry, scores.mistakes.classes.at(class_index), wanted);
    object["classes"].push_back(std::move(entry));
  }
  const auto name = [&](int index) { return index == Mistakes::kNothing ? Json() : Json(names[index]); };
  for (const auto& [classes, count] : scores.mistakes.confusion) {
    object["confusion"].push_back(
        {{"labelled", name(classes.first)}, {"reported", name(classes.second)}, {"count", count}});
  }
}

void put_comparison(Json& object, const Evaluation& evaluation, const Comparison& comparison) {
  put_agreement(object, comparison.agreement, evaluation.network->classes());
  object["against"] = {{"model", model_json(*comparison.reference)}};
  if (!comparison.scores) return;
  put_accuracy(object["against"], *comparison.scores);
  put_estimate(object, std::string(comparison.scores->figures.front().key) + "_difference",
               comparison.accuracy_change);
}

}  // namespace

Json model_json(const pipeline::Network& network) {
  return {{"name", network.name()}, {"version", network.version()}, {"precision", network.precision()}};
}

Json dataset_json(const Dataset& dataset) {
  Json object{{"format", dataset.format()},
              {"model_labelled", dataset.model_labelled()},
              {"skipped", Json::array()},
              {"unmatched_classes", Json::array()}};
  for (const auto& [name, reason] : dataset.skipped())
    object["skipped"].push_back({{"name", name}, {"reason", reason}});
  for (const auto& [name, labels, reason] : dataset.unmatched_classes()) {
    object["unmatched_classes"].push_back({{"name", name}, {"labels", labels}, {"reason", reason}});
  }
  return object;
}

Json evaluation_json(const Evaluation& evaluation) {
  Json object{{"model", model_json(*evaluation.network)},
              {"dataset", dataset_json(evaluation.dataset)},
              {"frames", evaluation.predictions.size()}};
  if (evaluation.scores) put_accuracy(object, *evaluation.scores);
  if (evaluation.comparison) put_comparison(object, evaluation, *evaluation.comparison);
  if (evaluation.scores) put_details(object, evaluation, *evaluation.scores);
  return object;
}

std::string prediction_lines(const Evaluation& evaluation) {
  const pipeline::Network& network = *evaluation.network;
  std::string lines;
  for (const Prediction& prediction : evaluation.predictions) {
    const Json line{{"image", evaluation.dataset.item(prediction.index).name},
                    {"labels", findings_json(prediction.findings, evaluation.task, network.classes())}};
    lines += line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  }
  return lines;
}

}  // namespace spotter::calibration
