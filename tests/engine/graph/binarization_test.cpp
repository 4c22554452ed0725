#include <cmath>

#include "tests/engine/graph/rewriting.h"

namespace spotter::engine {
namespace {

class Binarization : public ::testing::Test {
 protected:
  // The input is whole numbers, so that ties and zeros are common.
  std::vector<std::string> rewritten(const std::string& output) {
    const Tensor whole =
        testing::random_tensor({DataType::f32, b.shape_of(x)}, 3, -3, 3).converted(DataType::s8);
    return operators_of(checked(b.graph({output}), {whole.converted(DataType::f32)}));
  }
  std::string with(const std::string& op, const std::string& tensor, float value) {
    return b.op(op, {tensor, b.scalar(value)});
  }
  std::string bipolar(const std::string& tensor) {
    return b.op("onnx.brevitas.BipolarQuant", {tensor, b.scalar(1)});
  }
  std::string two_levels(const std::string& tensor) {
    const auto threshold = b.random({1, b.shape_of(tensor)[1], 1, 1}, -1, 4);
    return b.op("FakeQuantize", {tensor, threshold, threshold, b.scalar(0), b.scalar(0.5f)}, {{"levels", 2}});
  }
  std::string binary_conv(const std::string& tensor) {
    return b.op("Conv", {tensor, b.op("Sign", {b.random({4, b.shape_of(tensor)[1], 3, 3})})},
                {{"pads", List(4, 1)}});
  }

  GraphBuilder b;
  const std::string x = b.input({1, 4, 8, 8});
};

TEST(Binarize, EachFormKeepsItsLevelsAndItsRuleForTies) {
  GraphBuilder b;
  const auto x = b.input({3});
  const auto zero = b.scalar(0);
  const auto expect = [&](const std::string& y, const std::vector<float>& levels) {
    const Graph graph = checked(b.graph({y}));
    EXPECT_THAT(operators_of(graph), ElementsAre("Binarize")) << y;
    EXPECT_EQ(result_of(graph, {-1, 0, 1}), levels) << y;
  };
  expect(b.op("org.openvinotoolkit.FakeQuantize", {x, zero, zero, zero, b.scalar(2)}, {{"levels", 2}}),
         {0, 0, 2});
  expect(b.op("FakeQuantize", {x, b.scalar(-2), b.scalar(2), zero, b.scalar(2)}, {{"levels", 2}}), {0, 0, 2});
  expect(b.op("finn.custom_op.general.BipolarQuant", {x, b.scalar(2)}), {-2, 2, 2});
  expect(b.op("qonnx.custom_op.general.Quant", {x, b.scalar(2), zero, b.scalar(1)}), {-2, 2, 2});
  expect(b.op("Sign", {b.op("Add", {b.op("Sign", {x}), b.scalar(0.1f)})}), {-1, 1, 1});
  expect(b.op("Sign", {b.op("Relu", {x})}), {0, 0, 1});
  expect(b.op("Where", {b.op("Less", {x, zero}), b.scalar(-1), b.scalar(1)}), {-1, 1, 1});
  expect(b.op("Where", {b.op("GreaterOrEqual", {zero, x}), b.scalar(-1), b.scalar(1)}), {-1, -1, 1});
  const auto above = b.op("Cast", {b.op("Greater", {x, zero})}, {{"to", 1}});
  expect(b.op("Sub", {b.op("Mul", {above, b.scalar(2)}), b.scalar(1)}), {-1, -1, 1});
}

TEST_F(Binarization, RisingStepsGoIntoTheThresholdWithTheirTies) {
  const auto shifted = with("Sub", with("Div", with("Mul", x, 0.3f), 0.3f), 1);
  EXPECT_THAT(rewritten(bipolar(b.op("PRelu", {shifted, b.random({4, 1, 1}, 0, 1)}))),
              ElementsAre("Binarize"));
  EXPECT_THAT(rewritten(two_levels(b.op("Relu", {b.batch_norm(x)}))), ElementsAre("Binarize"));
  EXPECT_THAT(rewritten(bipolar(b.op("Relu", {x}))), ElementsAre("Binarize"));
  EXPECT_THAT(rewritten(bipolar(with("Mul", x, -2))), ElementsAre("Mul", "Binarize"));
}

TEST_F(Binarization, PoolingAndJoinsComeToWorkOnBits) {
  const auto half = [&] { return b.op("Relu", {binary_conv(two_levels(x))}); };
  const auto joined = b.op("Concat", {half(), half()}, {{"axis", 1}});
  const auto pooled =
      b.op("MaxPool", {joined}, {{"kernel_shape", List{3, 3}}, {"strides", List{2, 2}}, {"ceil_mode", 1}});
  EXPECT_THAT(rewritten(binary_conv(two_levels(pooled))),
              ElementsAre("Binarize", "Conv", "Binarize", "Conv", "Binarize", "Binarize", "Concat", "MaxPool",
                          "Conv"));
}

TEST_F(Binarization, AShortcutKeepsItsFloats) {
  const auto y = b.op("Relu", {x});
  EXPECT_THAT(rewritten(b.op("Add", {binary_conv(two_levels(y)), y})),
              ElementsAre("Relu", "Binarize", "Conv", "Add"));
}

TEST_F(Binarization, SignAfterATrainedShiftHasTwoValues) {
  const auto y = b.batch_norm(binary_conv(bipolar(x)));
  const auto trained = b.op("Add", {b.op("Sub", {b.op("Sign", {y}), y}), y});
  EXPECT_THAT(rewritten(binary_conv(trained)), ElementsAre("Binarize", "Conv", "Binarize", "Conv"));
}

TEST_F(Binarization, SignKeepsItsZeroWhereZerosArise) {
  EXPECT_THAT(rewritten(b.op("Sign", {x})), ElementsAre("Sign"));
  EXPECT_THAT(rewritten(binary_conv(with("Mul", b.op("Sign", {x}), 3))),
              ElementsAre("Binarize", "Binarize", "Concat", "Conv"));
  const auto whole_sums = with("Mul", with("Sub", binary_conv(bipolar(x)), 2), 0.37f);
  EXPECT_THAT(rewritten(binary_conv(b.op("Sign", {whole_sums}))),
              ElementsAre("Binarize", "Conv", "Binarize", "Binarize", "Concat", "Conv"));
  const auto signs = b.op("Sign", {b.op("Flatten", {x})});
  EXPECT_THAT(rewritten(b.op("MatMul", {signs, b.op("Sign", {b.random({256, 5})})})),
              ElementsAre("Reshape", "Binarize", "Binarize", "Concat", "MatMul"));
}

TEST_F(Binarization, WeightsFromAStraightThroughEstimatorComeOutLevel) {
  const auto w = b.random({1, 4, 3, 3});
  const auto nearly = b.op("Add", {b.op("Sub", {with("Mul", b.op("Sign", {w}), 0.3f), w}), w});
  const Graph graph = checked(b.graph({b.op("Conv", {bipolar(x), nearly})}));
  const std::vector<float> weights = graph.constant(graph.nodes.back().inputs[1])->floats();
  for (const float weight : weights) EXPECT_EQ(std::abs(weight), std::abs(weights[0]));
}

}  // namespace
}  // namespace spotter::engine
