#include "pipeline/decode/table_detector.h"

#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

constexpr int kBoxValues = 4;

}  // namespace

void TableDetector::expect_objects(const DecoderSetup& setup, std::string_view needed) {
  const Matrix matrix = sole_matrix(setup, needed);
  if (matrix.columns < kBoxValues + 2) refuse_outputs(setup, needed);
  table_ = {matrix.rows, matrix.columns, true, kBoxValues, 1};
  classes_ = class_names(setup, matrix.columns - kBoxValues - 1);
}

void TableDetector::expect_classes(const DecoderSetup& setup, int entries, int values, bool entry_a_row) {
  table_ = {entries, values, entry_a_row, kBoxValues, values - kBoxValues};
  classes_ = class_names(setup, table_.scores);
}

Box TableDetector::box_of(int /*entry*/, std::span<const float> values) const {
  return centred_box(values[0], values[1], values[2], values[3]);
}

void TableDetector::consider(int entry, std::span<const float> values, const Selection& selection,
                             std::vector<Candidate>& found) const {
  const auto scores = values.last(classes_.size());
  const float objectness = values.size() > kBoxValues + scores.size() ? values[kBoxValues] : 1;
  if (objectness < selection.lowest()) return;
  const int best = index_of_largest(scores);
  const float score = objectness * scores[best];
  if (score >= selection.threshold(best)) found.push_back({box_of(entry, values), score, best, entry});
}

void TableDetector::find(std::span<const engine::Tensor> outputs, const Selection& selection,
                         std::vector<Candidate>& found) const {
  const auto all = outputs[0].as<float>();
  const size_t entries = table_.entries;
  const size_t values = table_.values;
  if (table_.entry_a_row) {
    for (size_t i = 0; i < entries; ++i)
      consider(static_cast<int>(i), all.subspan(i * values, values), selection, found);
    return;
  }
  thread_local std::vector<float> best_scores;
  thread_local std::vector<float> entry;
  best_scores.resize(entries);
  entry.resize(values);
  column_maxima(all.subspan(table_.first_score * entries, table_.scores * entries), best_scores);
  for (size_t i = 0; (i = find_at_least(best_scores, i, selection.lowest())) < entries; ++i) {
    for (size_t value = 0; value < values; ++value) entry[value] = all[value * entries + i];
    consider(static_cast<int>(i), entry, selection, found);
  }
}

void TableDetector::decode_entries(const engine::Entries& entries, const Selection& selection,
                                   std::vector<Label>& labels) const {
  std::vector<Candidate>& found = no_candidates();
  const size_t values = table_.values;
  for (size_t i = 0; i < entries.indices.size(); ++i)
    consider(entries.indices[i], std::span(entries.values).subspan(i * values, values), selection, found);
  suppress(found, {}, selection, labels);
}

}  // namespace spotter::pipeline
