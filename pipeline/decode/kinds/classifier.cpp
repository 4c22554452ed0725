#include <algorithm>

#include "common/error.h"
#include "pipeline/decode/detector.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {
namespace {

// One score for each class: logits, or probabilities as they are.
class Classifier final : public Decoder {
 public:
  Classifier(const DecoderSetup& setup, bool logits) : Decoder(Task::classify), logits_(logits) {
    const engine::Shape& shape = setup.outputs[0].shape;
    if (setup.outputs.size() != 1 ||
        std::ranges::count_if(shape, [](auto length) { return length > 1; }) > 1) {
      refuse_outputs(setup, "one output of [1, classes]");
    }
    if (logits && setup.is_squashed(0)) {
      fail(
          "the model ends in a Softmax or Sigmoid, which the decoder \"logits\" would apply again; set "
          "output.decoder to \"probabilities\"");
    }
    classes_ = class_names(setup, engine::element_count(shape));
  }

  void decode(std::span<const engine::Tensor> outputs, const Selection& selection,
              std::vector<Label>& labels) const override {
    const auto scores = outputs[0].as<float>();
    const int top = index_of_largest(scores);
    const float total = logits_ ? sum_of_exponentials(scores, scores[top]) : 0;
    const auto confidence = [&](int index) {
      // A lone logit answers yes or no; its softmax would always be 1.
      const float value = !logits_             ? scores[index]
                          : scores.size() == 1 ? sigmoid(scores[0])
                                               : std::exp(scores[index] - scores[top]) / total;
      return std::isfinite(value) ? value : 0;
    };

    thread_local std::vector<float> remaining;
    remaining.assign(scores.begin(), scores.end());
    const Thresholds& thresholds = selection.thresholds();
    size_t count = 0;
    for (size_t rank = 0; rank < std::min<size_t>(thresholds.top_classes, scores.size()); ++rank) {
      const int index = index_of_largest(remaining);
      remaining[index] = NAN;  // is never the largest
      if (confidence(index) < selection.threshold(index)) continue;
      Label& label = reuse_label(labels, count++, classes_[index]);
      label.class_index = index;
      label.confidence = confidence(index);
    }
    if (count == 0 && !thresholds.fallback.empty()) {
      fall_back(labels, thresholds.fallback, top, confidence(top));
      count = 1;
    }
    labels.resize(count);
  }

 private:
  void fall_back(std::vector<Label>& labels, const std::string& name, int top, float confidence) const {
    std::string guess;  // keeps its memory, as a label's name does
    if (!labels.empty() && labels[0].best_guess) guess = std::move(labels[0].best_guess->name);
    guess = classes_[top];
    Label& label = reuse_label(labels, 0, name);
    label.confidence = confidence;
    label.best_guess = Label::Guess{std::move(guess), top, confidence};
  }

  bool logits_;
};

}  // namespace

std::unique_ptr<const Decoder> make_logits(const DecoderSetup& setup) {
  return std::make_unique<Classifier>(setup, true);
}

std::unique_ptr<const Decoder> make_probabilities(const DecoderSetup& setup) {
  return std::make_unique<Classifier>(setup, false);
}

}  // namespace spotter::pipeline
