#include "pipeline/network/network.h"

#include <algorithm>

#include "common/error.h"
#include "common/suggest.h"
#include "engine/onnx/onnx_file.h"
#include "engine/passes/prepare.h"
#include "pipeline/decode/table_detector.h"
#include "pipeline/network/graph_ends.h"
#include "pipeline/network/version.h"

namespace spotter::pipeline {
namespace {

// Errors name the card, or the model if the card was never a file.
template <typename Work>
auto naming_card(const Card& card, const Work& work) {
  const auto& file = card.file.empty() ? card.onnx : card.file;
  return file.empty() ? work() : in_context(file.string(), work);
}

engine::Graph read_model_file(const Card& card) {
  if (card.file.empty()) return engine::read_onnx(card.onnx);
  return naming_card(card, [&] { return engine::read_onnx(card.onnx); });
}

// Models converted from TensorFlow Lite end in 8-bit codes, and decoders read floats.
void dequantize_outputs(engine::Graph& graph, size_t count) {
  for (std::string& output : std::span(graph.outputs).first(count)) {
    const engine::Node* last = engine::Wiring(graph).producer(output);
    if (last == nullptr || last->op != "QuantizeLinear") continue;
    engine::Node reverse{"DequantizeLinear", last->inputs, {output + "/float"}, {},
                         output + "/float",  "",           last->opset};
    reverse.inputs[0] = output;
    if (last->has("axis")) reverse.attributes["axis"] = last->integer("axis", 1);
    output = reverse.outputs[0];
    graph.types[output] = graph.type_of(last->inputs[0]);
    graph.nodes.push_back(std::move(reverse));
  }
}

engine::Graph prepare_with_taps(const Card& card, engine::Graph graph, const std::vector<std::string>& taps) {
  choose_outputs(card.output.tensors, graph);
  const size_t own_outputs = graph.outputs.size();
  graph.outputs.insert(graph.outputs.end(), taps.begin(), taps.end());
  const engine::Shape shape = picture_shape(card.input, graph).shape();
  graph = engine::prepare(std::move(graph), {shape});
  if (card.output.decoder != "none") dequantize_outputs(graph, own_outputs);
  return graph;
}

}  // namespace

void choose_outputs(const std::vector<std::string>& names, engine::Graph& graph) {
  if (names.empty()) return;
  std::vector<std::string> known = graph.outputs;
  for (const engine::Node& node : graph.nodes)
    known.insert(known.end(), node.outputs.begin(), node.outputs.end());
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end()) {
      fail("output.tensors names \"{}\", which the model does not have; {}", name, suggest(name, known));
    }
  }
  graph.outputs = names;
}

engine::Graph prepare_for_card(const Card& card, engine::Graph graph) {
  return naming_card(card, [&] { return prepare_with_taps(card, std::move(graph), {}); });
}

engine::Graph load_graph(const Card& card) { return prepare_for_card(card, read_model_file(card)); }

engine::PixelInput pixel_input(const Card& card, const engine::Graph& graph) {
  const InputSpec& input = card.input;
  engine::PixelInput pixels{.channels_last = picture_shape(input, graph).channels_last};
  for (int channel = 0; channel < channel_count(input.channels); ++channel) {
    pixels.scale.push_back(input.range / 255 / input.std[channel]);
    pixels.offset.push_back(-input.mean[channel] / input.std[channel]);
  }
  return pixels;
}

Network::Network(const Card& card) : Network(card, read_model_file(card)) {}

Network::Network(Card card, engine::Graph graph, const std::vector<std::string>& taps)
    : card_(std::move(card)),
      name_(card_.name.empty() ? card_.onnx.stem().string() : card_.name),
      version_(content_version(card_, graph)) {
  naming_card(card_, [&] {
    graph = prepare_with_taps(card_, std::move(graph), taps);
    const DecoderSetup setup = decoder_setup(card_, graph, graph.outputs.size() - taps.size());
    decoder_ = make_decoder(setup);
    width_ = setup.width;
    height_ = setup.height;
    output_names_ = setup.output_names;
    engine::CompileOptions options{.precision = card_.precision, .pixels = pixel_input(card_, graph)};
    table_detector_ = dynamic_cast<const TableDetector*>(decoder_.get());
    if (table_detector_ != nullptr) options.table = table_detector_->table();
    model_ = std::make_shared<const engine::Model>(graph, options);
  });
  precision_ = model_->precision();
}

void Network::decode(engine::Results& results, const Selection& selection, std::vector<Label>& labels) const {
  if (const engine::Entries* entries = results.entries(selection.lowest()))
    return table_detector_->decode_entries(*entries, selection, labels);
  decoder_->decode(results.outputs().first(output_names_.size()), selection, labels);
}

std::shared_ptr<const Network> load_network(const std::filesystem::path& card_file) {
  return std::make_shared<const Network>(read_card(card_file));
}

}  // namespace spotter::pipeline
