// Tensors of one bit an element: which ones can be, and how they are made and pooled.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "engine/lowering/rules/rules.h"

namespace spotter::engine {
namespace {

using Levels = std::pair<float, float>;

// The maximum of bits is their union. It goes straight to the one sink.
class BitMaximum : public Sums {
 public:
  BitMaximum(const Window2d& window, const Place& first) : window_(window), first_(first) {
    blocks = {{0, 1}};
  }

  void settle(const Buffers& buffers, std::span<const Reader> readers) override {
    const Buffer& buffer = buffers[readers[0].source.buffer];
    size_ = buffer.pixel_bytes;
    for (int tap = 0; tap < window_.height * window_.width; ++tap) {
      taps_.push_back(first_.in(buffer) + tap / window_.width * window_.dilation_y * buffer.row_bytes() +
                      tap % window_.width * window_.dilation_x * size_);
    }
  }

  void compute(int /*block*/, const Chunk& chunk, Tile& /*tile*/) const override {
    size_ % 8 == 0 ? unite<std::uint64_t>(chunk) : unite<std::uint16_t>(chunk);
  }

 private:
  template <typename Word>
  void unite(const Chunk& chunk) const {
    for (int cell = 0; cell < chunk.cells; ++cell) {
      for (std::int64_t at = 0; at < size_; at += sizeof(Word)) {
        Word all = 0;
        for (const std::int64_t tap : taps_) {
          Word word;
          std::memcpy(&word, chunk.inputs[0].at[cell] + at + tap, sizeof word);
          all |= word;
        }
        std::memcpy(chunk.outputs[0].at[cell] + at, &all, sizeof all);
      }
    }
  }

  Window2d window_;
  Place first_;
  std::int64_t size_ = 0;
  std::vector<std::int64_t> taps_;
};

bool is_picture_or_row(const Shape& shape) {
  return (shape.size() == 2 || shape.size() == 4) && shape[0] == 1;
}

std::optional<Levels> levels_of(const Graph& graph, const Node& node) {
  const Tensor* low = graph.constant(node.inputs[2]);
  const Tensor* high = graph.constant(node.inputs[3]);
  const Tensor* threshold = graph.constant(node.inputs[1]);
  const Shape& shape = graph.type_of(node.outputs[0]).shape;
  if (low == nullptr || high == nullptr || threshold == nullptr || low->count() * high->count() != 1 ||
      !is_picture_or_row(shape) || shape != graph.type_of(node.inputs[0]).shape) {
    return std::nullopt;
  }
  const Strides strides = broadcast_strides(threshold->shape(), shape);
  for (size_t axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) return std::nullopt;
  }
  const Levels levels{low->floats()[0], high->floats()[0]};
  return levels.first < levels.second ? std::optional(levels) : std::nullopt;
}

bool carries_bits(const Graph& graph, const Node& node) {
  const Shape& shape = graph.type_of(node.outputs[0]).shape;
  if (!is_picture_or_row(shape)) return false;
  if (node.op == "Concat") return resolve_axis(node.integer("axis", 0), shape.size()) == 1;
  return node.op == "Reshape" ? shape.size() == 2 : node.op == "MaxPool" && node.outputs.size() == 1;
}

bool is_binary_layer(const Graph& graph, const Node& node) {
  if (node.op != "Conv" && node.op != "Gemm" && node.op != "MatMul") return false;
  const Tensor* weights = graph.constant(node.inputs[1]);
  if (weights == nullptr || weights->rank() != std::ssize(graph.type_of(node.inputs[0]).shape)) return false;
  if (node.op != "Conv" && (weights->rank() != 2 || node.integer("transA", 0) != 0)) return false;
  if (node.has_input(2) && graph.constant(node.inputs[2]) == nullptr) return false;
  const int axis = node.op == "Conv" || node.integer("transB", 0) != 0 ? 0 : 1;
  return magnitudes_of(*weights, axis).has_value();
}

}  // namespace

std::optional<std::vector<float>> magnitudes_of(const Tensor& weights, int axis) {
  const AroundAxis around(weights.shape(), axis);
  std::vector<float> magnitudes(around.size);
  for (std::int64_t i = 0; const float weight : weights.as<float>()) {
    float& magnitude = magnitudes[i++ / around.inner % around.size];
    if (magnitude == 0) magnitude = std::abs(weight);
    if (weight != 0 && std::abs(weight) != magnitude) return std::nullopt;
  }
  return magnitudes;
}

std::set<std::string> bit_tensors(const Graph& graph, const Wiring& wiring) {
  std::map<std::string, Levels> levels;
  std::set<const Node*> layers;
  for (const Node& node : graph.nodes) {
    if (node.op == "Binarize") {
      if (const auto own = levels_of(graph, node)) levels[node.outputs[0]] = *own;
    } else if (!node.inputs.empty() && levels.contains(node.inputs[0])) {
      if (carries_bits(graph, node)) levels[node.outputs[0]] = levels[node.inputs[0]];
      if (is_binary_layer(graph, node)) layers.insert(&node);
    }
  }
  // Bits are never unpacked, so a tensor has them only if all that make it and read it can.
  const auto holds = [&](const std::string& tensor, const Levels& own) {
    const auto agrees = [&](const std::string& other) {
      return levels.contains(other) && levels.at(other) == own;
    };
    const Node& maker = *wiring.producer(tensor);
    const auto sources = std::span(maker.inputs)
                             .first(maker.op == "Concat"     ? maker.inputs.size()
                                    : maker.op == "Binarize" ? 0
                                                             : 1);
    return !wiring.is_output(tensor) && std::ranges::all_of(sources, agrees) &&
           std::ranges::all_of(wiring.consumers(tensor), [&](const Node* reader) {
             return layers.contains(reader) || (reader->op != "Binarize" && agrees(reader->outputs[0]));
           });
  };
  while (std::erase_if(levels, [&](const auto& entry) { return !holds(entry.first, entry.second); }) > 0) {
  }
  std::set<std::string> tensors;
  for (const auto& entry : levels) tensors.insert(entry.first);
  return tensors;
}

bool lower_binarize(Builder& builder, const Node& node) {
  if (!builder.bits.contains(node.outputs[0])) return false;
  const Shape& shape = shape_of(builder, node.outputs[0]);
  const Form form =
      shape.size() == 4 ? Form::image(shape[1], shape[2], shape[3]) : Form::rows(Layout::row_major(shape), 1);
  Pending pending = open_terms(builder, node.inputs[0], form);
  if (pending.layer->arrangement.cell_pixels > 1) {
    pending =
        rearranging_layer(builder, store(builder, pending, DataType::f32), whole_columns(form.channels));
  }
  std::vector<float> shifts = builder.constant(node.inputs[1])->floats();
  shifts.resize(form.channels, shifts[0]);
  for (float& shift : shifts) shift = -shift;
  pending.rescale(std::vector(form.channels, 1.0F), shifts);
  if (node.integer("strict", 0) == 0) {
    // A bit is set above zero, and the least nudge makes that at zero too.
    if (pending.terms.back().kind != Stage::Kind::affine) {
      pending.terms.push_back(
          {Stage::Kind::affine, std::vector(form.channels, 1.0F), std::vector(form.channels, 0.0F)});
    }
    for (float& offset : pending.terms.back().offset)
      offset = offset == 0 ? 1e-30F : std::nextafter(offset, INFINITY);
  }
  pending.nodes.push_back(node.name);
  pending.operations.emplace_back("Binarize");
  View view = store(builder, std::move(pending), DataType::boolean);
  const auto [low, high] = levels_of(builder.graph, node).value();
  for (Lane& lane : view.lanes) lane.rescale(high - low, low);
  return builder.yield(std::move(view));
}

View maximum_of_bits(Builder& builder, View input, const Window2d& window, const Form& form) {
  std::vector<Padding> paddings;
  input = pad(builder, std::move(input), window, Fill::lowest, paddings);
  View result{form, input.lanes};
  std::map<int, int> pooled;
  for (Lane& lane : result.lanes) {
    const int from = lane.source.buffer;
    if (!pooled.contains(from)) {
      const Arrangement arrangement = whole_columns(static_cast<int>(builder.buffer(from).pixel_bytes * 8));
      const auto layer = new_layer(builder, input, form, arrangement, "bit_max");
      layer->step->info.operation = fmt::format("MaxPool {}x{}", window.height, window.width);
      layer->step->sums =
          std::make_unique<BitMaximum>(window, read_window(builder, *layer, {lane.source}, window).second);
      std::ranges::copy_if(paddings, std::back_inserter(layer->step->paddings),
                           [&](const Padding& padding) { return padding.buffer == from; });
      pooled[from] = add_sink(builder, *layer, form, DataType::boolean, {}).lanes[0].source.buffer;
    }
    lane.source.buffer = pooled[from];
  }
  return result;
}

void correct_bit_padding(Builder& builder, Pending& pending, const View& input, const Filters& filters,
                         const Window2d& window) {
  const float low = input.lanes[0].offset;
  if (low == 0 || window.pads == Margins()) return;
  const int taps = window.height * window.width;
  const int outputs = filters.outputs;
  std::vector<float> surplus(taps * outputs);
  for (int output = 0; output < outputs; ++output) {
    for (int i = 0; i < input.form.channels / filters.groups * taps; ++i) {
      surplus[i % taps * outputs + output] += filters.of_output(output)[i];
    }
  }
  const Form& form = pending.form;
  Tensor corrections(DataType::f32, {1, form.height, form.width, outputs});
  for (int pixel = 0; pixel < form.height * form.width; ++pixel) {
    for (int tap = 0; tap < taps; ++tap) {
      const int y =
          pixel / form.width * window.stride_y + tap / window.width * window.dilation_y - window.pads.top;
      const int x =
          pixel % form.width * window.stride_x + tap % window.width * window.dilation_x - window.pads.left;
      if (y >= 0 && y < input.form.height && x >= 0 && x < input.form.width) continue;
      add_scaled(&corrections.as<float>()[pixel * outputs], 1, &surplus[tap * outputs], 1, -low, outputs);
    }
  }
  Strided constant = builder.add_constant(corrections);
  constant.layout = form.layout;
  View operand = view_in_form(builder, constant, form);
  for (int output = 0; output < outputs; ++output) operand.lanes[output].scale = filters.scales[output];
  combine(builder, pending, Stage::Kind::add, std::move(operand));
}

}  // namespace spotter::engine
