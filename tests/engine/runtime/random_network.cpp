#include "tests/engine/runtime/random_network.h"

#include <random>

#include "tests/support/graph_builder.h"

namespace spotter::engine {
namespace {

using Numbers = std::vector<std::int64_t>;

class RandomNetwork {
 public:
  RandomNetwork(unsigned seed, bool quantized) : random_(seed), b_(seed), quantized_(quantized) {}

  Graph build(std::int64_t channels, std::int64_t least_size) {
    if (channels == 0) channels = pick({1, 3, 4, 7, 16, 21});
    std::string x = coded(b_.input({1, channels, least_size + below(14), least_size + below(20)}));
    for (std::int64_t steps = 2 + below(5); steps > 0; --steps) {
      earlier_.push_back(x);
      x = step(x);
    }
    std::vector<std::string> outputs{tail(x)};
    if (below(3) == 0) outputs.push_back(earlier_.back());
    return b_.prepared(outputs);
  }

 private:
  std::int64_t below(std::int64_t count) { return random_() % count; }
  std::int64_t pick(const Numbers& choices) { return choices[below(std::ssize(choices))]; }
  std::int64_t size(const std::string& x, int axis) const { return b_.shape_of(x)[axis]; }

  std::string coded(const std::string& x) {
    if (!quantized_ || below(8) == 0) return x;
    const DataType type = below(2) == 0 ? DataType::u8 : DataType::s8;
    const auto zero = [&] { return below(60) + 90 - (type == DataType::s8 ? 128 : 0); };
    const auto scale = [&] { return 0.01F + 0.000137F * below(100); };
    if (below(4) != 0) return b_.qdq(x, scale(), zero(), type);
    std::vector<float> scales;
    Numbers zeros;
    for (std::int64_t c = 0; c < size(x, 1); ++c) {
      scales.push_back(scale());
      zeros.push_back(zero());
    }
    return b_.qdq(x, scales, zeros, type);
  }

  std::string activated(const std::string& x) {
    const std::vector<std::string> plain{"Relu", "LeakyRelu", "HardSwish", "Sigmoid",
                                         "Tanh", "Gelu",      "Mish",      "HardSigmoid"};
    const std::int64_t choice = below(14);
    if (choice < std::ssize(plain)) return b_.op(plain[choice], {x});
    if (choice == 8) return b_.op("Clip", {x, b_.scalar(-0.4F), b_.scalar(0.9F)});
    if (choice == 9) return b_.op("PRelu", {x, b_.random({size(x, 1), 1, 1})});
    return choice < 12 ? b_.silu(x) : x;
  }

  std::string conv(const std::string& x, std::int64_t filters, std::int64_t group, bool same_size) {
    testing::ConvOptions options{
        .kernel = pick({1, 1, 3, 3, 5, 7}), .group = group, .quantized = quantized_ && below(8) != 0};
    if (!same_size) {
      options.stride = pick({1, 1, 2, 3});
      options.dilation = pick({1, 1, 1, 2});
      if (std::min(size(x, 2), size(x, 3)) > 3 && below(4) == 0)
        options = {2 + below(2), options.stride, group, 1, 0, true, options.quantized};
    }
    return b_.conv(x, filters, options);
  }

  std::int64_t width() { return pick({1, 3, 4, 6, 8, 12, 16, 24, 32, 40, 58, 64, 80, 100}); }

  std::string slice(const std::string& x, std::int64_t axis, std::int64_t start, std::int64_t end,
                    std::int64_t step = 1) {
    return b_.op("Slice",
                 {x, b_.integers({start}), b_.integers({end}), b_.integers({axis}), b_.integers({step})});
  }

  std::string concat(const std::vector<std::string>& parts, std::int64_t axis = 1) {
    return b_.op("Concat", parts, {{"axis", axis}});
  }

  std::string reshape(const std::string& x, const Shape& shape) {
    return b_.op("Reshape", {x, b_.integers(shape)});
  }
  std::string transpose(const std::string& x, const Numbers& order) {
    return b_.op("Transpose", {x}, {{"perm", order}});
  }

  // An earlier tensor of the same height and width.
  std::string partner(const std::string& x) {
    const std::string& other = earlier_[below(std::ssize(earlier_))];
    return size(other, 2) == size(x, 2) && size(other, 3) == size(x, 3) ? other : x;
  }

  std::string pool(const std::string& x) {
    const std::int64_t kernel = pick({2, 3, 5});
    const std::int64_t stride = pick({1, 2});
    testing::GraphBuilder::Attributes attributes{{"kernel_shape", Numbers(2, kernel)},
                                                 {"strides", Numbers(2, stride)},
                                                 {"pads", Numbers(4, kernel / 2)},
                                                 {"ceil_mode", below(2)}};
    if (below(2) == 0) return b_.op("MaxPool", {x}, attributes);
    attributes["count_include_pad"] = below(2);
    return coded(b_.op("AveragePool", {x}, attributes));
  }

  std::string resize(const std::string& x) {
    const float factor = std::min(size(x, 2), size(x, 3)) > 8 ? 0.5F : static_cast<float>(pick({2, 2, 3, 4}));
    const std::string scales = b_.constant(Tensor::of<float>({4}, {1, 1, factor, factor}));
    if (below(2) == 0) return coded(b_.op("Resize", {x, "", scales}, {{"mode", std::string("linear")}}));
    return b_.op("Resize", {x, "", scales},
                 {{"coordinate_transformation_mode", std::string("asymmetric")},
                  {"nearest_mode", std::string("floor")}});
  }

  std::string step(const std::string& x) {
    const Shape shape = b_.shape_of(x);
    const std::int64_t channels = shape[1];
    switch (channels > 150 ? 0 : below(16)) {
      case 1:
      case 2:
        return coded(activated(conv(x, channels, channels, false)));
      case 3: {
        const std::int64_t group = channels % 4 == 0 ? 4 : channels % 2 == 0 ? 2 : channels;
        return coded(activated(conv(x, group * pick({1, 2, 3}), group, false)));
      }
      case 4: {
        std::string branch = conv(x, channels, below(2) == 0 ? 1 : channels, true);
        if (below(2) == 0) branch = activated(branch);
        if (below(2) == 0) branch = coded(branch);
        const std::string op = below(4) == 0 ? "Sub" : "Add";
        return coded(activated(below(2) == 0 ? b_.op(op, {x, branch}) : b_.op(op, {branch, x})));
      }
      case 5:
        return concat({partner(x), coded(activated(conv(x, width(), 1, true))), x});
      case 6:
        return coded(concat({activated(conv(x, width(), 1, true)), partner(x)}));
      case 7: {
        const std::string both = concat({x, coded(conv(x, channels, 1, true))});
        const std::string mixed =
            transpose(reshape(both, {1, 2, channels, shape[2], shape[3]}), {0, 2, 1, 3, 4});
        return slice(reshape(mixed, {1, -1, shape[2], shape[3]}), 1, channels, 2 * channels);
      }
      case 8:
        return pool(x);
      case 9:
        return resize(x);
      case 10: {
        const std::string squeezed = coded(b_.op("GlobalAveragePool", {x}));
        return coded(b_.op("Mul", {x, coded(b_.op("HardSigmoid", {conv(squeezed, channels, 1, true)}))}));
      }
      case 11:
        return coded(b_.op("Mul", {b_.op("Sigmoid", {conv(x, 1, 1, true)}), x}));
      case 12: {
        if (std::min(shape[2], shape[3]) < 2) return x;
        std::vector<std::string> corners(4);
        for (int i = 0; i < 4; ++i) {
          corners[i] = slice(slice(x, 2, i % 2, shape[2] / 2 * 2, 2), 3, i / 2, shape[3] / 2 * 2, 2);
        }
        return concat(corners);
      }
      case 13:
        return coded(activated(b_.batch_norm(x)));
      case 14: {
        const std::string last = b_.op(
            "LayerNormalization", {transpose(x, {0, 2, 3, 1}), b_.random({channels}), b_.random({channels})},
            {{"epsilon", 0.5F}});
        return coded(
            transpose(b_.op("MatMul", {last, b_.random({channels, width()}, -0.2F, 0.2F)}), {0, 3, 1, 2}));
      }
      case 15: {
        const std::int64_t axis = 1 + below(3);
        return shape[axis] > 2 ? slice(x, axis, 1, shape[axis] - below(2)) : transpose(x, {0, 1, 3, 2});
      }
      default:
        return coded(activated(conv(x, width(), 1, false)));
    }
  }

  std::string tail(const std::string& x) {
    const std::int64_t channels = size(x, 1);
    const std::string flat = reshape(x, {1, channels, -1});
    switch (below(7)) {
      case 0:
        return transpose(concat({flat, b_.op("Sigmoid", {flat})}, 2), {0, 2, 1});
      case 1:
        return b_.op("Softmax", {flat}, {{"axis", 1 + below(2)}});
      case 2:
        return b_.op(
            "Gemm",
            {reshape(b_.op("GlobalAveragePool", {x}), {1, -1}), b_.random({10, channels}), b_.random({10})},
            {{"transB", std::int64_t{1}}});
      case 3:
        return b_.op("MatMul", {flat, transpose(flat, {0, 2, 1})});
      case 4:
        return b_.op("Add", {reshape(transpose(x, {0, 2, 3, 1}), {1, -1}),
                             b_.random({1, element_count(b_.shape_of(x))})});
      default:
        return b_.op("Neg", {x});
    }
  }

  std::mt19937 random_;
  testing::GraphBuilder b_;
  bool quantized_;
  std::vector<std::string> earlier_;
};

}  // namespace

Graph random_network(unsigned seed, bool quantized, std::int64_t input_channels, std::int64_t least_size) {
  return RandomNetwork(seed, quantized).build(input_channels, least_size);
}

}  // namespace spotter::engine
