#include "clients/command/model/model_file.h"

#include <algorithm>
#include <charconv>

#include "engine/onnx/onnx_file.h"
#include "engine/passes/prepare.h"
#include "pipeline/network/graph_ends.h"
#include "pipeline/network/network.h"

namespace spotter::clients {
namespace {

int parse_side(std::string_view text) {
  int side = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), side).ptr;
  if (end != text.data() + text.size() || side < 1 || side > pipeline::kMaxInputSide) {
    throw UsageError(
        fmt::format("--size takes WIDTHxHEIGHT or one number, each from 1 to {}", pipeline::kMaxInputSide));
  }
  return side;
}

std::vector<engine::Shape> input_shapes(const ModelFile& file) {
  if (file.needs_size()) {
    fail(
        "the model leaves its input size open; add --size WIDTHxHEIGHT, or use a card with input.width and "
        "input.height");
  }
  if (file.width == 0) return {};
  if (file.graph.inputs.size() != 1) fail("--size needs a model with one input");
  pipeline::PictureShape picture(file.graph.type_of(file.graph.inputs[0]).shape, pipeline::Layout::automatic);
  if (picture.channels < 0) picture.channels = 3;
  picture.width = file.width;
  picture.height = file.height;
  return {picture.shape()};
}

}  // namespace

void ModelOptions::declare(Options& options) {
  declare_precision(options);
  options.add("--size", size, "The input's size, in place of the model's own").shown_as("WIDTHxHEIGHT");
}

void ModelOptions::declare_precision(Options& options) {
  options.add("--precision", precision, "What float layers compute in")
      .one_of({pipeline::kPrecisionNames.begin(), pipeline::kPrecisionNames.end()});
}

ModelFile::ModelFile(const std::filesystem::path& path, const ModelOptions& options) : path(path) {
  if (!options.size.empty()) {
    const size_t cross = options.size.find('x');
    width = parse_side(options.size.substr(0, cross));
    height = cross == std::string::npos ? width : parse_side(options.size.substr(cross + 1));
  }
  if (path.extension() == ".json") card = pipeline::read_card(path);
  if (card) precision = card->precision;
  if (!options.precision.empty()) {
    const auto& names = pipeline::kPrecisionNames;
    precision =
        static_cast<engine::FloatPrecision>(std::ranges::find(names, options.precision) - names.begin());
  }
  if (!card) {
    graph = engine::read_onnx(path);
    return;
  }
  card->precision = precision;
  if (width > 0) std::tie(card->input.width, card->input.height) = std::pair(width, height);
  graph = in_context(path.string(), [&] { return engine::read_onnx(card->onnx); });
}

bool ModelFile::needs_size() const {
  return !card && width == 0 && std::ranges::any_of(graph.inputs, [&](const std::string& name) {
    const engine::Shape& shape = graph.type_of(name).shape;
    return shape.size() > 1 && std::find(shape.begin() + 1, shape.end(), -1) != shape.end();
  });
}

void ModelFile::refuse_overwriting(const std::filesystem::path& report) const {
  std::error_code absent;
  for (const auto& own : card ? std::vector{path, card->onnx, card->labels_file} : std::vector{path}) {
    if (std::filesystem::equivalent(report, own, absent))
      fail("{} belongs to the model; write to another file", report.string());
  }
}

CompiledModel compile(const ModelFile& file) {
  if (file.card) {
    engine::Graph graph = pipeline::prepare_for_card(*file.card, file.graph);
    const pipeline::Network network(*file.card, file.graph);
    return {std::move(graph), network.model(), true, network.classes()};
  }
  return in_context(file.path.string(), [&] {
    engine::Graph graph = engine::prepare(file.graph, input_shapes(file));
    auto model =
        std::make_shared<const engine::Model>(graph, engine::CompileOptions{.precision = file.precision});
    return CompiledModel{std::move(graph), std::move(model)};
  });
}

std::int64_t total_multiplications(const engine::Model& model) {
  std::int64_t total = 0;
  for (const engine::StepInfo& step : model.steps()) total += step.multiplications;
  return total;
}

}  // namespace spotter::clients
