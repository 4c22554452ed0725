#include "calibration/report/worst_frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "calibration/images/image.h"
#include "calibration/report/markup.h"
#include "pipeline/input/resampler.h"

namespace spotter::calibration {
namespace {

constexpr size_t kWorstFrames = 12;
constexpr int kThumbnailSide = 640;

std::vector<double> badness_of(const Evaluation& evaluation) {
  if (evaluation.scores) return evaluation.scores->mistakes.badness;
  std::vector<double> badness;
  for (const FrameComparison& frame : evaluation.comparison->frames) {
    const ClassComparison sum = sum_of_classes(frame);
    badness.push_back(sum.published.total() - sum.published.agreed + sum.score_error.part);
  }
  return badness;
}

// Positions among the predictions, the worst first. Of a video, one for each bad moment.
std::vector<size_t> worst_positions(const Evaluation& evaluation) {
  const auto badness = badness_of(evaluation);
  std::vector<size_t> order(badness.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t position) { return badness[position]; });
  const size_t gap = evaluation.dataset.sampling() == Sampling::consecutive ? order.size() / 50 : 0;
  std::vector<size_t> worst;
  for (const size_t position : order) {
    if (worst.size() == kWorstFrames || badness[position] <= 0) break;
    const auto is_near = [&](size_t other) { return position <= other + gap && other <= position + gap; };
    if (std::ranges::none_of(worst, is_near)) worst.push_back(position);
  }
  return worst;
}

std::string thumbnail_uri(const pipeline::Frame& frame) {
  const auto [width, height] = frame.format.upright();
  const double scale = std::min(1.0, 1.0 * kThumbnailSide / std::max(width, height));
  const auto scaled = [&](int side) { return static_cast<int>(std::ceil(side * scale)); };
  const std::string jpeg = encode_jpeg(pipeline::to_rgb(frame, {scaled(width), scaled(height)}), 80);
  return "data:image/jpeg;base64," + to_base64(jpeg);
}

struct Mark {
  std::string text;
  Box box;
};

std::vector<Mark> marks_of(const Evaluation& evaluation, const std::vector<Finding>& findings) {
  std::vector<Mark> marks;
  const bool classifies = evaluation.task == Task::classify;
  for (const auto& [class_index, score, box] : findings) {
    if (classifies ? !marks.empty() : score < evaluation.options.threshold) break;
    marks.push_back({fmt::format("{} {:.2f}", evaluation.network->classes()[class_index], score), box});
  }
  return marks;
}

std::vector<Mark> expected_marks(const Evaluation& evaluation, size_t position) {
  if (!evaluation.scores) return marks_of(evaluation, evaluation.comparison->predictions[position].findings);
  std::vector<Mark> marks;
  for (const Truth& truth : evaluation.predictions[position].truths.value_or(std::vector<Truth>())) {
    if (truth.counts()) marks.push_back({evaluation.network->classes()[truth.class_index], truth.box});
  }
  return marks;
}

// Expected names stand at a box's foot and reported ones at its head, so that both can be read.
std::string boxes_svg(const std::vector<Mark>& marks, bool expected) {
  std::string svg;
  for (const auto& [text, box] : marks) {
    svg += fmt::format(R"(<rect x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{3:.1f}"/>)"
                       R"(<text x="{0:.1f}" y="{4:.1f}" dx=".2em" dy="{5}em">{6}</text>)",
                       box.x, box.y, box.width, box.height, box.y + (expected ? box.height : 0),
                       expected ? -0.3 : 1.0, escape_html(text));
  }
  return fmt::format(R"(<g class="{}">{}</g>)", expected ? "expected" : "reported", svg);
}

std::string figure_html(const Evaluation& evaluation, size_t position, const pipeline::Frame& frame) {
  const Prediction& prediction = evaluation.predictions[position];
  const auto expected = expected_marks(evaluation, position);
  const auto reported = marks_of(evaluation, prediction.findings);
  std::string caption = evaluation.dataset.item(prediction.index).name;
  std::string boxes;
  if (evaluation.task == Task::detect) {
    boxes = boxes_svg(expected, true) + boxes_svg(reported, false);
  } else if (!expected.empty() && !reported.empty()) {
    caption += fmt::format(": {}, reported as {}", expected.front().text, reported.front().text);
  }
  const auto [width, height] = frame.format.upright();
  return fmt::format(
      R"(<figure><svg viewBox="0 0 {0} {1}" font-size="{2:.1f}"><image width="{0}" height="{1}" )"
      R"(href="{3}"/>{4}</svg><figcaption>{5}</figcaption></figure>)",
      width, height, std::max(width / 36.0, height / 28.0), thumbnail_uri(frame), boxes,
      escape_html(caption));
}

}  // namespace

std::string worst_frames_html(const Evaluation& evaluation, Job& job) {
  const auto worst = worst_positions(evaluation);
  if (worst.empty()) return "";
  auto rising = worst;
  std::ranges::sort(rising);
  std::vector<size_t> indices;
  indices.reserve(rising.size());
  for (const size_t position : rising) indices.push_back(evaluation.predictions[position].index);
  std::vector<std::string> figures(worst.size());
  evaluation.dataset.subset(indices).for_each(job, "Drawing the worst frames",
                                              [&](const Sample& sample, int) {
                                                const size_t position = rising[sample.index];
                                                figures[std::ranges::find(worst, position) - worst.begin()] =
                                                    figure_html(evaluation, position, sample.frame);
                                              });
  const std::string key =
      evaluation.task != Task::detect
          ? ""
          : fmt::format("<p>Dashed blue: {}. Orange: the model, from a score of {}.</p>",
                        evaluation.scores ? "the labels" : "the other model", evaluation.options.threshold);
  return fmt::format("<h2>The worst frames</h2>{}<div class=\"frames\">{}</div>\n", key,
                     std::accumulate(figures.begin(), figures.end(), std::string()));
}

}  // namespace spotter::calibration
