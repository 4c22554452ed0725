#include "engine/onnx/onnx_file.h"
#include "engine/ops/interpreter.h"
#include "engine/passes/prepare.h"
#include "engine/runtime/session.h"
#include "tests/fuzz/fuzzer.h"

using namespace spotter::engine;

namespace {

bool is_quick_to_run(const Graph& graph) {
  constexpr std::int64_t kMaxElements = 1 << 14;
  for (const Node& node : graph.nodes) {
    if (node.op.ends_with("Pool") && element_count(node.integers("kernel_shape")) > 256) return false;
  }
  return std::ranges::all_of(
      graph.types, [](const auto& entry) { return element_count(entry.second.shape) <= kMaxElements; });
}

Tensor ramp(const TensorType& type) {
  Tensor values(DataType::f32, type.shape);
  for (int i = 0; float& value : values.as<float>()) value = (i++ * 7 % 23 - 9) * 0.21f;
  return values.converted(type.element);
}

}  // namespace

void fuzz(std::string_view input) {
  const Graph graph = prepare(read_onnx(write_input("model.onnx", input)));
  if (!is_quick_to_run(graph)) return;
  must([&] { prepare(read_onnx(write_input("again.onnx", serialize_onnx(graph)))); });
  std::vector<Tensor> inputs;
  for (const auto& name : graph.inputs) inputs.push_back(ramp(graph.type_of(name)));
  interpret(graph, inputs);
  Session session(std::make_shared<const Model>(graph));
  for (size_t i = 0; i < inputs.size(); ++i) convert(inputs[i], session.input(i));
  session.run();
}
