#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/tensor.h"
#include "pipeline/decode/decoder_spec.h"
#include "pipeline/decode/label.h"
#include "pipeline/decode/thresholds.h"

namespace spotter::pipeline {

// `raw` is the decoder "none", which gives no labels and leaves the outputs to a script.
enum class Task { classify, detect, raw };

// Turns a model's raw outputs into labels. It never changes, so any number of threads share it.
class Decoder {
 public:
  virtual ~Decoder() = default;

  Task task() const { return task_; }
  // The name of each class index.
  const std::vector<std::string>& classes() const { return classes_; }

  // Replaces `labels`, the most confident first, reusing their memory. Positions are in pixels of the
  // model's input and are not clipped to it. `selection` was made for classes().
  virtual void decode(std::span<const engine::Tensor> outputs, const Selection& selection,
                      std::vector<Label>& labels) const = 0;

 protected:
  explicit Decoder(Task task) : task_(task) {}

  // Makes labels[index], which may be one past the end, a fresh label whose name keeps its memory.
  static Label& reuse_label(std::vector<Label>& labels, size_t index, const std::string& name);

  std::vector<std::string> classes_;

 private:
  Task task_;
};

// What a decoder is told at load.
struct DecoderSetup {
  DecoderSpec spec;
  int width = 0;  // of the model's input
  int height = 0;
  std::vector<engine::TensorType> outputs;
  std::vector<std::string> output_names;
  std::vector<std::string> labels;  // empty: classes are named by their numbers
  std::vector<bool> squashed;       // of each output: a Sigmoid or Softmax in the model makes it

  bool is_squashed(size_t output) const { return output < squashed.size() && squashed[output]; }
};

// Checks the outputs' shapes and the number of labels.
std::unique_ptr<const Decoder> make_decoder(const DecoderSetup& setup);

struct DecoderKind {
  std::string_view name;
  std::unique_ptr<const Decoder> (*make)(const DecoderSetup&);
  std::vector<std::string_view> keys;  // those of DecoderSpec that it takes
};

std::span<const DecoderKind> decoder_kinds();

}  // namespace spotter::pipeline
