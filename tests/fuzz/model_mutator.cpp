// Changing bytes mostly breaks protobuf's framing, so most mutations change the parsed model.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

extern "C" size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t max_size);

namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }

  void mutate(onnx::ModelProto& model) {
    auto& graph = *model.mutable_graph();
    auto& node = any(graph.mutable_node());
    const auto& other = any(graph.mutable_node());
    switch (below(12)) {
      case 0:
        return any(model.mutable_opset_import()).set_version(below(25));
      case 1:
        node.set_domain(other.domain());
        return node.set_op_type(other.op_type());
      case 2:
        any(below(4) ? node.mutable_input() : node.mutable_output()) = below(4) ? any_tensor(graph) : "";
        return;
      case 3:
        return resize(below(4) ? node.mutable_input() : node.mutable_output(), any_tensor(graph));
      case 4:
        return graph.add_output()->set_name(any_tensor(graph));
      case 5:
      case 6:
        return mutate(*any(graph.mutable_input()).mutable_type()->mutable_tensor_type());
      case 7:
      case 8:
        return mutate(any(graph.mutable_initializer()));
      case 9:
        if (node.attribute_size() > 0)
          node.mutable_attribute()->DeleteSubrange(below(node.attribute_size()), 1);
        return;
      default:
        return mutate(any(node.mutable_attribute()));
    }
  }

 private:
  template <typename T>
  T& any(google::protobuf::RepeatedPtrField<T>* list) {
    return list->empty() ? *list->Add() : *list->Mutable(below(list->size()));
  }

  std::string any_tensor(onnx::GraphProto& graph) {
    if (graph.initializer_size() > 0 && below(3) == 0) return any(graph.mutable_initializer()).name();
    return below(4) ? any(any(graph.mutable_node()).mutable_output()) : any(graph.mutable_input()).name();
  }

  template <typename List, typename T>
  void resize(List* list, const T& added) {
    if (list->empty() || below(2)) {
      *list->Add() = added;
    } else {
      list->RemoveLast();
    }
  }

  std::int64_t integer() {
    constexpr std::array<std::int64_t, 8> kEdges{16,        17,       65,        INT32_MAX,
                                                 INT32_MIN, 1L << 32, INT64_MAX, INT64_MIN};
    return below(5) ? static_cast<std::int64_t>(below(9)) - 2 : kEdges[below(kEdges.size())];
  }

  float real() {
    constexpr std::array<float, 6> kEdges{1e-42f, 1e-20f, 3e38f, -3e38f, INFINITY, NAN};
    return below(4) ? integer() / 2.0f : kEdges[below(kEdges.size())];
  }

  void mutate(google::protobuf::RepeatedField<std::int64_t>* list) {
    if (list->empty() || below(4) == 0) return resize(list, integer());
    list->Set(below(list->size()), integer());
  }

  void mutate(onnx::AttributeProto& attribute) {
    if (attribute.has_t()) return mutate(*attribute.mutable_t());
    if (attribute.has_s()) {
      std::string& text = *attribute.mutable_s();
      text += ' ';
      text.resize(
          LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), text.size() - 1, text.size()));
    }
    if (attribute.has_i()) attribute.set_i(integer());
    if (attribute.has_f()) attribute.set_f(real());
    if (attribute.type() == onnx::AttributeProto::INTS) mutate(attribute.mutable_ints());
  }

  void mutate(onnx::TypeProto::Tensor& type) {
    auto* sizes = type.mutable_shape()->mutable_dim();
    if (below(6) == 0) return type.set_elem_type(1 + below(13));
    if (below(5) == 0) resize(sizes, onnx::TensorShapeProto::Dimension());
    any(sizes).set_dim_value(integer());
  }

  // The data follows the shape, so that the reader lets the tensor through.
  void mutate(onnx::TensorProto& tensor) {
    if (below(3) == 0) mutate(tensor.mutable_dims());
    if (below(12) == 0) tensor.set_data_type(1 + below(7));
    constexpr std::array<size_t, 8> kSizes{0, 4, 1, 1, 2, 2, 4, 8};
    const size_t size = kSizes[tensor.data_type() & 7];
    double bytes = size;
    for (const std::int64_t length : tensor.dims()) bytes *= length;
    if (!(bytes >= 0 && bytes <= 4096)) return;
    std::string& data = *tensor.mutable_raw_data();
    data.resize(bytes, 1);
    if (data.size() < size || size == 0) return;
    const float fraction = real();
    const std::int64_t whole = integer();
    const bool is_float = tensor.data_type() == onnx::TensorProto::FLOAT;
    std::memcpy(&data[below(data.size() / size) * size],
                is_float ? static_cast<const void*>(&fraction) : &whole, size);
  }

  std::minstd_rand random_;
};

size_t store(const onnx::ModelProto& model, std::uint8_t* data, size_t max_size) {
  return model.ByteSizeLong() <= max_size && model.SerializeToArray(data, max_size) ? model.ByteSizeLong()
                                                                                    : 0;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Mutator mutator(seed);
  onnx::ModelProto model;
  if (mutator.below(8) > 0 && model.ParseFromArray(data, size)) {
    mutator.mutate(model);
    if (const size_t stored = store(model, data, max_size)) return stored;
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

// The second model reads the result of the first.
extern "C" size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, size_t first_size,
                                            const std::uint8_t* second, size_t second_size, std::uint8_t* out,
                                            size_t max_size, unsigned seed) {
  onnx::ModelProto model;
  onnx::ModelProto tail;
  if (!model.ParseFromArray(first, first_size) || !tail.ParseFromArray(second, second_size) ||
      model.graph().output().empty() || tail.graph().input().empty()) {
    return 0;
  }
  auto& graph = *model.mutable_graph();
  const std::string joint = graph.output(0).name();
  const std::string entry = tail.graph().input(0).name();
  const auto rename = [&](std::string& name) {
    if (!name.empty()) name = name == entry ? joint : name + std::to_string(seed % 100);
  };
  auto& added = *tail.mutable_graph();
  for (auto& node : *added.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    std::ranges::for_each(*node.mutable_output(), rename);
  }
  for (auto& tensor : *added.mutable_initializer()) rename(*tensor.mutable_name());
  for (auto& output : *added.mutable_output()) rename(*output.mutable_name());
  added.clear_input();
  graph.clear_output();
  graph.MergeFrom(added);
  return store(model, out, max_size);
}
