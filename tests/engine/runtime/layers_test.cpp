#include <gmock/gmock.h>

#include <random>

#include "common/error.h"
#include "engine/passes/prepare.h"
#include "tests/engine/runtime/compiled.h"

namespace spotter::engine {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using testing::GraphBuilder;
using Numbers = std::vector<std::int64_t>;

void expect_as_interpreted(const Graph& graph, float tolerance, unsigned seed = 1) {
  const auto inputs = testing::random_inputs(graph, seed);
  const auto expected = interpret(graph, inputs);
  for (const Isa isa : available_isas()) {
    EXPECT_LE(testing::relative_error(run_compiled(graph, inputs, {.isa = isa})[0], expected[0]), tolerance)
        << to_string(isa);
  }
}

CompileOptions taking_pixels() { return {.pixels = PixelInput{{1, 1, 1}, {0, 0, 0}}}; }

TEST(IntegerSums, DoNotSaturateOnAnyInstructionSet) {
  GraphBuilder b;
  const auto coded = [&](const std::string& x, const Tensor& zero) {
    return b.op("DequantizeLinear", {x, b.scalar(1), b.constant(zero)});
  };
  const std::string x = coded(b.input({1, 32, 2, 2}, DataType::u8), Tensor(DataType::u8, {}));
  const std::string weights = coded(b.constant(Tensor::of({1, 32, 1, 1}, std::vector<std::int8_t>(32, 127))),
                                    Tensor(DataType::s8, {}));
  const Graph graph = b.prepared({b.op("Conv", {x, weights})});
  const Tensor input = Tensor::of({1, 32, 2, 2}, std::vector<std::uint8_t>(128, 255));
  for (const Isa isa : available_isas()) {
    EXPECT_THAT(run_compiled(graph, {&input, 1}, {.isa = isa})[0].floats(), Each(1'036'320))
        << to_string(isa);
    EXPECT_THAT(Model(graph, {.isa = isa}).precision(), "int8");
  }
}

TEST(Requantization, SaturatesValuesFarPastTheRange) {
  GraphBuilder b;
  const std::string x = b.conv(b.qdq(b.input({1, 8, 4, 4}), 0.01F, 128), 16, {.quantized = true});
  expect_as_interpreted(b.prepared({b.qdq(x, 1e-14F, 100)}), 0);
}

TEST(Plan, ViewsAndElementwiseOperatorsCostNoStep) {
  GraphBuilder b;
  const std::string stem = b.qdq(
      b.silu(b.conv(b.qdq(b.input({1, 3, 16, 16}), 1, 0), 32, {.stride = 2, .quantized = true})), 0.5F, 3);
  const auto halves =
      b.op_with_outputs("Split", {stem, b.integers({16, 16})}, 2, {{"axis", std::int64_t{1}}});
  const std::string sum = b.op("Add", {b.silu(b.conv(halves[1], 16, {.quantized = true})), halves[1]});
  const std::string joined = b.op("Concat", {halves[0], b.qdq(sum, 0.5F, 3)}, {{"axis", std::int64_t{1}}});
  const std::string larger = b.op("Resize", {joined, "", b.constant(Tensor::of<float>({4}, {1, 1, 2, 2}))});
  const std::string last = b.op("Transpose", {b.conv(larger, 16, {.kernel = 1, .quantized = true})},
                                {{"perm", Numbers{0, 2, 3, 1}}});
  EXPECT_THAT(operations_of(Model(b.prepared({last}), taking_pixels())),
              ElementsAre("Conv 3x3/2 + SiLU", "Conv 3x3 + SiLU + Add", "Conv 1x1"));
}

TEST(Plan, AChangeOfScaleHappensInTheLayerThatMakesTheBytes) {
  GraphBuilder b;
  const std::string x = b.qdq(b.input({1, 3, 8, 8}), 1, 0);
  const auto branch = [&](float scale) { return b.qdq(b.conv(x, 16, {.quantized = true}), scale, 120); };
  const std::string joined =
      b.qdq(b.op("Concat", {branch(1.1F), branch(1.7F)}, {{"axis", std::int64_t{1}}}), 2.3F, 128);
  const Model model(b.prepared({b.op("GlobalAveragePool", {joined})}), taking_pixels());
  EXPECT_THAT(operations_of(model), ElementsAre("Conv 3x3", "Conv 3x3", "GlobalAveragePool"));
}

TEST(Plan, WorkOnJoinedHeadsMovesIntoEachHead) {
  GraphBuilder b;
  const std::string x = b.input({1, 8, 6, 6});
  const auto head = [&](std::int64_t stride) {
    const std::string both =
        b.op("Concat", {b.conv(x, 64, {.stride = stride}), b.conv(x, 5, {.stride = stride})},
             {{"axis", std::int64_t{1}}});
    return b.op("Reshape", {both, b.integers({1, 69, -1})});
  };
  const std::string joined = b.op("Concat", {head(1), head(2)}, {{"axis", std::int64_t{2}}});
  const auto parts =
      b.op_with_outputs("Split", {joined, b.integers({64, 5})}, 2, {{"axis", std::int64_t{1}}});
  const std::string bins = b.op("Transpose", {b.op("Reshape", {parts[0], b.integers({1, 4, 16, -1})})},
                                {{"perm", Numbers{0, 2, 1, 3}}});
  const std::string sides = b.conv(b.op("Softmax", {bins}, {{"axis", std::int64_t{1}}}), 1, {.kernel = 1});
  const Graph graph = b.prepared(
      {b.op("Concat", {b.op("Reshape", {sides, b.integers({1, 4, -1})}), b.op("Sigmoid", {parts[1]})},
            {{"axis", std::int64_t{1}}})});
  expect_as_interpreted(graph, 1e-5F);
  const auto operations = operations_of(Model(graph));
  EXPECT_THAT(operations, Contains("Conv 3x3 + Softmax"));
  EXPECT_THAT(operations, Contains("Conv 3x3/2 + Sigmoid"));
  EXPECT_THAT(operations, Contains("Concat").Times(1));
}

TEST(DynamicQuantization, RunsOnIntegerKernels) {
  for (const std::int64_t group : {1, 2, 20}) {
    GraphBuilder b;
    const auto coded = b.op_with_outputs("DynamicQuantizeLinear", {b.input({1, 20, 9, 7})}, 3);
    const std::string weights = b.constant(testing::random_tensor({DataType::u8, {20, 20 / group, 3, 3}}, 5));
    const std::string sums =
        b.op("ConvInteger", {coded[0], weights, coded[2], b.constant(Tensor::of<std::uint8_t>({}, {77}))},
             {{"pads", Numbers(4, 1)}, {"group", group}});
    const Graph graph =
        b.prepared({b.op("Mul", {b.op("Cast", {sums}, {{"to", std::int64_t{1}}}), coded[1]})});
    expect_as_interpreted(graph, 1e-5F);
    EXPECT_THAT(Model(graph).steps(), Each(Field(&StepInfo::kernel, ::testing::Ne("plain"))));
    EXPECT_EQ(Model(graph).precision(), "int8");
  }
}

TEST(Bf16, IsCloseToFp32AndNeverChosenSilently) {
  GraphBuilder b;
  const std::string x = b.silu(b.conv(b.silu(b.conv(b.input({1, 3, 12, 11}), 37)), 48));
  const Graph graph = b.prepared({b.conv(x, 20, {.kernel = 1})});
  EXPECT_EQ(Model(graph).precision(), "fp32");
  const auto inputs = testing::random_inputs(graph);
  for (const Isa isa : available_isas()) {
    const CompileOptions options{.precision = FloatPrecision::bf16, .isa = isa};
    if (!has_bf16(isa)) {
      EXPECT_THROW(Model(graph, options), Error);
      continue;
    }
    EXPECT_EQ(Model(graph, options).precision(), "bf16");
    const float error =
        testing::relative_error(run_compiled(graph, inputs, options)[0], interpret(graph, inputs)[0]);
    EXPECT_GT(error, 1e-5F);
    EXPECT_LT(error, 1e-2F);
  }
}

TEST(Saturation, CountsTheResultsThatLeaveTheirRange) {
  GraphBuilder b;
  const std::string x = b.op("Relu", {b.conv(b.input({1, 4, 8, 8}), 16, {.bias = false})});
  Session session(
      std::make_shared<const Model>(b.prepared({b.op("GlobalAveragePool", {b.qdq(x, 0.05F, 0)})})));
  const auto worst = [&](float size) {
    convert(testing::random_tensor(session.input(0).type(), 1, -size, size), session.input(0));
    float most = -1;
    for (const float share : session.saturation()) most = std::fmax(most, share);
    return most;
  };
  EXPECT_EQ(worst(1), 0);
  EXPECT_NEAR(worst(1e4F), 0.5F, 0.1F);
}

// Every value is a small multiple of a power of two, so floats sum exactly and ties really happen.
class BinaryNetwork {
 public:
  explicit BinaryNetwork(unsigned seed) : random_(seed), b_(seed), low_(seed % 2 == 0 ? 0 : -1) {}

  Graph build() {
    std::string x = binarize(b_.input({1, width(), 5 + below(8), 5 + below(8)}));
    for (int layers = 0; layers < 2; ++layers) {
      const std::string sums = conv(x, 1 + below(2));
      x = binarize(sums);
      if (below(2) == 0) x = b_.op("Concat", {x, binarize(conv(x, 1))}, {{"axis", std::int64_t{1}}});
      if (below(3) == 0)
        x = b_.op("MaxPool", {x},
                  {{"kernel_shape", Numbers(2, 3)}, {"pads", Numbers(4, 1)}, {"strides", Numbers(2, 2)}});
    }
    if (below(2) == 0) return b_.prepared({conv(x, 1)});
    const std::string flat = b_.op("Reshape", {x, b_.integers({1, -1})});
    return b_.prepared({b_.op("MatMul", {flat, signs({b_.shape_of(flat)[1], 7})})});
  }

 private:
  std::int64_t below(std::int64_t count) { return random_() % count; }
  std::int64_t width() { return Numbers{3, 8, 16, 20, 32, 48, 64, 70}[below(8)]; }

  std::string signs(const Shape& shape) {
    Tensor weights(DataType::f32, shape);
    for (float& weight : weights.as<float>()) weight = below(2) == 0 ? 0.25F : -0.25F;
    return b_.constant(weights);
  }

  std::string conv(const std::string& x, std::int64_t stride) {
    const std::int64_t kernel = 1 + 2 * below(3);
    const std::int64_t dilation = 1 + below(2);
    const std::int64_t channels = b_.shape_of(x)[1];
    const std::int64_t group = channels % 2 == 0 && below(4) == 0 ? 2 : 1;
    return b_.op("Conv", {x, signs({width() * group, channels / group, kernel, kernel})},
                 {{"strides", Numbers(2, stride)},
                  {"dilations", Numbers(2, dilation)},
                  {"group", group},
                  {"pads", Numbers(4, kernel / 2 * dilation)}});
  }

  std::string binarize(const std::string& x) {
    Tensor thresholds(DataType::f32, {b_.shape_of(x)[1], 1, 1});
    for (float& threshold : thresholds.as<float>()) threshold = 0.25F * (below(5) - 2);
    return b_.op("spotter.Binarize", {x, b_.constant(thresholds), b_.scalar(low_), b_.scalar(1)},
                 {{"strict", below(2)}});
  }

  std::mt19937 random_;
  GraphBuilder b_;
  float low_;
};

TEST(BinaryLayers, EqualTheFloatEvaluationOnEveryInstructionSet) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = BinaryNetwork(seed).build();
    expect_as_interpreted(graph, 0, seed);
    const Model model(graph);
    for (const StepInfo& step : model.steps()) {
      EXPECT_TRUE(step.multiplications == 0 || step.precision == "binary") << step.operation;
    }
  }
}

}  // namespace
}  // namespace spotter::engine
