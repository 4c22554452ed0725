#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/runtime/model.h"
#include "engine/runtime/results.h"
#include "pipeline/card/card.h"
#include "pipeline/decode/decoder.h"

namespace spotter::pipeline {

class TableDetector;

// Makes the tensors that a card names the graph's outputs, unless it names none. Any tensor will do, which
// cuts off a tail that the engine need not or cannot run.
void choose_outputs(const std::vector<std::string>& names, engine::Graph& graph);

// `graph` through engine::prepare(), at the card's input size, with the card's output tensors.
engine::Graph prepare_for_card(const Card& card, engine::Graph graph);
// The same for the card's own ONNX file.
engine::Graph load_graph(const Card& card);

// How 8-bit pixels in the card's channel order become the input of a prepared graph.
engine::PixelInput pixel_input(const Card& card, const engine::Graph& graph);

// A card's model, compiled for 8-bit pixels, with its decoder. It never changes, so streams share it;
// each worker runs it in an engine::Session of its own. The source graph is not kept.
class Network {
 public:
  explicit Network(const Card& card);
  // Runs `graph`, prepared or not, in place of the card's file. The tensors named in `taps` follow the
  // model's own outputs, and the decoder ignores them.
  Network(Card card, engine::Graph graph, const std::vector<std::string>& taps = {});

  const Card& card() const { return card_; }
  int width() const { return width_; }
  int height() const { return height_; }
  const std::shared_ptr<const engine::Model>& model() const { return model_; }
  const Decoder& decoder() const { return *decoder_; }
  // Decoder::decode() for a run of model(), of which it has only as much computed as the selection needs.
  void decode(engine::Results& results, const Selection& selection, std::vector<Label>& labels) const;
  Task task() const { return decoder_->task(); }
  const std::vector<std::string>& classes() const { return decoder_->classes(); }
  // Of the model's own outputs, without the taps.
  const std::vector<std::string>& output_names() const { return output_names_; }

  const std::string& name() const { return name_; }
  // A hash of all that decides the labels: graph, weights, pre-processing, decoder and class names.
  // Moving or renaming the files leaves it as it is.
  const std::string& version() const { return version_; }
  // "int8", "fp32", "bf16" or "binary": what most multiplications are executed in.
  const std::string& precision() const { return precision_; }

 private:
  Card card_;
  int width_ = 0;
  int height_ = 0;
  std::shared_ptr<const engine::Model> model_;
  std::unique_ptr<const Decoder> decoder_;
  const TableDetector* table_detector_ = nullptr;  // the decoder, if it is one
  std::vector<std::string> output_names_;
  std::string name_;
  std::string version_;
  std::string precision_;
};

std::shared_ptr<const Network> load_network(const std::filesystem::path& card_file);

}  // namespace spotter::pipeline
