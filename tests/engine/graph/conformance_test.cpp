// ONNX's own test cases, from Debian's libonnx-testdata.
#include <gmock/gmock.h>

#include <cmath>
#include <regex>
#include <set>

#include "common/error.h"
#include "engine/onnx/onnx_file.h"
#include "engine/ops/interpreter.h"
#include "engine/ops/operator.h"
#include "engine/passes/lowering.h"
#include "engine/passes/prepare.h"
#include "tests/support/test_files.h"

namespace spotter::engine {
namespace {

namespace fs = std::filesystem;

const fs::path kCases = "/usr/share/libonnx-testdata/data";

// Cases of supported operators that are left out, for the reasons in docs/models.md.
const std::regex kRefused(
    "training|_to_STRING|maxpool_with_argmax|einsum_batch_diagonal|gridsample_bicubic|tf_crop_and_resize");
const std::regex kDisputed("BFLOAT16|resize_downsample_scales_(linear|cubic)_align_corners");

std::vector<Tensor> numbered_tensors(const fs::path& folder, const std::string& stem) {
  std::vector<Tensor> tensors;
  for (fs::path file;
       fs::exists(file = folder / fmt::format("test_data_set_0/{}_{}.pb", stem, tensors.size()));) {
    const Tensor tensor = read_onnx_tensor(file);
    tensors.push_back(is_float(tensor.element()) ? tensor.converted(DataType::f32) : tensor);
  }
  return tensors;
}

// With the tolerance of ONNX's own runner, and a floor for sums that cancel.
void expect_conforming(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.type(), expected.type())
      << to_string(actual.shape()) << " for " << to_string(expected.shape());
  if (!is_float(expected.element())) {
    ASSERT_EQ(actual.integers(), expected.integers());
    return;
  }
  const std::vector<float> got = actual.floats();
  const std::vector<float> wanted = expected.floats();
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    ASSERT_NEAR(got[i], wanted[i], 1e-6 + 1e-3 * std::abs(wanted[i])) << "at " << i;
  }
}

// The first input is the picture, unless it states a shape. The others are constants, as in a model.
std::vector<Tensor> bind_inputs(Graph& graph, std::vector<Tensor> inputs, const std::string& name) {
  const bool first_is_constant = std::regex_search(name, std::regex("constantofshape|range_|window|test_if"));
  while (inputs.size() > !first_is_constant) {
    graph.constants[graph.inputs.back()] = inputs.back();
    graph.inputs.pop_back();
    inputs.pop_back();
  }
  return inputs;
}

void run_case(const fs::path& folder, Graph graph) {
  const auto inputs = bind_inputs(graph, numbered_tensors(folder, "input"), folder.filename());
  const auto expected = numbered_tensors(folder, "output");
  graph = prepare(graph, inputs.empty() ? std::vector<Shape>() : std::vector<Shape>{inputs[0].shape()});
  const testing::TempFolder scratch;
  for (const Graph& version :
       {graph, prepare(read_onnx(scratch.write("again.onnx", serialize_onnx(graph))))}) {
    const auto outputs = interpret(version, inputs);
    ASSERT_EQ(outputs.size(), expected.size());
    for (size_t i = 0; i < outputs.size(); ++i) expect_conforming(outputs[i], expected[i]);
  }
}

// Empty where the file has strings, sequences or an operator that the engine lacks.
std::optional<Graph> supported_case(const fs::path& folder) {
  try {
    const Graph graph = read_onnx(folder / "model.onnx");
    const auto is_supported = [](const Node& node) { return find_operator(node) || find_lowering(node); };
    return std::ranges::all_of(graph.nodes, is_supported) ? std::optional(graph) : std::nullopt;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::ContainsRegex("element type (8|14|15) |only tensors are supported"));
    return std::nullopt;
  }
}

TEST(Conformance, EveryCaseOfASupportedOperatorPasses) {
  int passed = 0;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(kCases / suite), {})) {
      const std::string name = folder.filename();
      SCOPED_TRACE(name);
      const auto graph = supported_case(folder);
      if (!graph || std::regex_search(name, kDisputed)) continue;
      try {
        run_case(folder, *graph);
        EXPECT_FALSE(std::regex_search(name, kRefused)) << "it runs, so it need not be left out";
        ++passed;
      } catch (const Error& error) {
        EXPECT_TRUE(std::regex_search(name, kRefused)) << error.what();
      }
    }
  }
  EXPECT_GE(passed, 802);
}

}  // namespace
}  // namespace spotter::engine
