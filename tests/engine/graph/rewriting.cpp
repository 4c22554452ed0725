#include "tests/engine/graph/rewriting.h"

#include "engine/onnx/onnx_file.h"
#include "engine/passes/rewriter.h"
#include "tests/support/test_files.h"

namespace spotter::engine {

Graph imported(Graph graph) {
  Rewriter(graph).import();
  return graph;
}

Graph checked(const Graph& graph, std::vector<Tensor> inputs, float tolerance) {
  Graph prepared = prepare(graph);
  if (inputs.empty()) inputs = testing::random_inputs(prepared);
  const testing::TempFolder folder;
  const Graph written = read_onnx(folder.write("model.onnx", serialize_onnx(prepared)));
  for (const Node& node : written.nodes) EXPECT_NE(node.domain, "spotter");
  const Graph read_back = prepare(written);
  EXPECT_EQ(operators_of(read_back), operators_of(prepared));
  const auto expected = interpret(imported(graph), inputs);
  for (const Graph& version : {prepared, read_back}) {
    const auto actual = interpret(version, inputs);
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_LE(testing::relative_error(actual[i], expected[i]), tolerance);
  }
  return prepared;
}

std::vector<float> result_of(const Graph& prepared, const std::vector<float>& input) {
  const TensorType& type = prepared.type_of(prepared.inputs[0]);
  return interpret(prepared, std::array{Tensor::of(type.shape, input).converted(type.element)})[0].floats();
}

}  // namespace spotter::engine
