#pragma once

#include "engine/runtime/table.h"
#include "pipeline/decode/detector.h"

namespace spotter::pipeline {

// A detector whose one output has an entry for each box: four values of the box, objectness in some models,
// and the class scores. It can do without the entries whose objectness, or else best score, is too low.
class TableDetector : public Detector {
 public:
  const engine::Table& table() const { return table_; }
  // As decode(), from the entries that have a score of selection.lowest() or more.
  void decode_entries(const engine::Entries& entries, const Selection& selection,
                      std::vector<Label>& labels) const;

 protected:
  using Detector::Detector;

  // These two also name the classes.
  void expect_objects(const DecoderSetup& setup, std::string_view needed);
  void expect_classes(const DecoderSetup& setup, int entries, int values, bool entry_a_row);

  // By default, the values are the centre and the size.
  virtual Box box_of(int entry, std::span<const float> values) const;

 private:
  void find(std::span<const engine::Tensor> outputs, const Selection& selection,
            std::vector<Candidate>& found) const final;
  void consider(int entry, std::span<const float> values, const Selection& selection,
                std::vector<Candidate>& found) const;

  engine::Table table_;
};

}  // namespace spotter::pipeline
