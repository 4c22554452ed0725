#include <numeric>

#include "tests/engine/graph/rewriting.h"

namespace spotter::engine {
namespace {

class Passes : public ::testing::Test {
 protected:
  std::vector<std::string> rewritten(const std::string& output) {
    return operators_of(checked(b.graph({output})));
  }
  std::string with(const std::string& op, const std::string& tensor, float value) {
    return b.op(op, {tensor, b.scalar(value)});
  }

  GraphBuilder b;
  const std::string x = b.input({1, 4, 6, 6});
};

TEST_F(Passes, PaddingScalesAndBatchNormGoIntoTheConvolution) {
  const auto padded =
      b.op("Pad", {b.op("Mul", {x, b.random({4, 1, 1})}), b.integers({0, 0, 0, 1, 0, 0, 2, 1})});
  EXPECT_THAT(rewritten(b.batch_norm(b.conv(padded, 8, {.stride = 2, .group = 2}))), ElementsAre("Conv"));
}

TEST_F(Passes, AShiftStaysBeforeAPaddedConvolution) {
  EXPECT_THAT(rewritten(b.conv(with("Sub", x, 0.5f), 8)), ElementsAre("Sub", "Conv"));
}

TEST_F(Passes, AConvolutionWithTwoReadersKeepsItsWeights) {
  const auto y = b.conv(x, 4);
  EXPECT_THAT(rewritten(b.op("Add", {with("Mul", y, 3), y})), ElementsAre("Conv", "Mul", "Add"));
}

TEST_F(Passes, QuantizedWeightsTakeBatchNormIntoTheirScales) {
  EXPECT_THAT(rewritten(b.batch_norm(b.conv(x, 8, {.quantized = true}))),
              ElementsAre("DequantizeLinear", "Conv"));
}

TEST_F(Passes, ScalesGoIntoMatrixProducts) {
  const auto dense = b.op("Add", {b.op("MatMul", {x, b.random({6, 5})}), b.random({5})});
  EXPECT_THAT(rewritten(b.op("Mul", {dense, b.random({5})})), ElementsAre("MatMul", "Add"));
  const auto gemm = b.op("Gemm", {b.op("Flatten", {x}), b.random({3, 144}), b.random({3})}, {{"transB", 1}});
  EXPECT_THAT(rewritten(b.op("Mul", {gemm, b.random({3})})), ElementsAre("Reshape", "Gemm"));
  EXPECT_THAT(rewritten(b.op("Mul", {dense, b.random({6, 1})})), ElementsAre("MatMul", "Add", "Mul"));
}

TEST_F(Passes, SpelledOutActivationsAreFused) {
  const auto erf = b.op("Erf", {with("Div", x, 1.4142135f)});
  EXPECT_THAT(rewritten(with("Mul", b.op("Mul", {x, with("Add", erf, 1)}), 0.5f)), ElementsAre("Gelu"));
  const auto relu6 = b.op("Clip", {with("Add", x, 3), b.scalar(0), b.scalar(6)});
  EXPECT_THAT(rewritten(b.op("Mul", {x, with("Div", relu6, 6)})), ElementsAre("HardSwish"));
  EXPECT_THAT(rewritten(with("Div", relu6, 6)), ElementsAre("HardSigmoid"));
  EXPECT_THAT(rewritten(with("Div", relu6, 5)), ElementsAre("Add", "Clip", "Div"));
  EXPECT_THAT(rewritten(b.op("Mul", {x, b.op("Tanh", {b.op("Softplus", {x})})})), ElementsAre("Mish"));
}

TEST_F(Passes, SpelledOutLayerNormIsFused) {
  const auto mean = [&](const std::string& tensor) { return b.op("ReduceMean", {tensor, b.integers({-1})}); };
  const auto centred = b.op("Sub", {x, mean(x)});
  const auto normal =
      b.op("Div", {centred, b.op("Sqrt", {with("Add", mean(with("Pow", centred, 2)), 1e-6f)})});
  EXPECT_THAT(rewritten(b.op("Add", {b.op("Mul", {normal, b.random({6})}), b.random({6})})),
              ElementsAre("LayerNormalization"));
}

TEST_F(Passes, TranspositionsThatCancelGo) {
  const auto there = b.op("Transpose", {b.op("Relu", {x})}, {{"perm", List{0, 2, 3, 1}}});
  EXPECT_THAT(rewritten(b.op("Transpose", {there}, {{"perm", List{0, 3, 1, 2}}})), ElementsAre("Relu"));
}

TEST_F(Passes, OnlyARequantizationThatChangesNothingGoes) {
  const auto once = b.qdq(x, 0.01f, 128);
  EXPECT_THAT(rewritten(b.qdq(once, 0.01f, 128)), ElementsAre("QuantizeLinear", "DequantizeLinear"));
  EXPECT_EQ(rewritten(b.qdq(once, 0.01f, 200)).size(), 4);
}

TEST(Shapes, ChainsOfShapeAndGatherFoldForTheGivenSize) {
  GraphBuilder b;
  const auto x = b.input({-1, 3, -1, -1});
  const auto leading = b.op("Gather", {b.op("Shape", {x}), b.integers({0, 2})});
  const auto y = b.op("Reshape", {x, b.op("Concat", {leading, b.integers({-1})}, {{"axis", 0}})});
  const Graph graph = prepare(b.graph({y}), {{-1, 3, 8, 5}});
  EXPECT_THAT(operators_of(graph), ElementsAre("Reshape"));
  EXPECT_THAT(graph.type_of(y).shape, ElementsAre(1, 8, 15));
}

TEST(Shapes, ALongTranspositionPutsEachElementInItsPlace) {
  GraphBuilder b;
  std::vector<float> counting(3 * 130);
  std::iota(counting.begin(), counting.end(), 0);
  const auto turned = result_of(b.prepared({b.op("Transpose", {b.input({130, 3})})}), counting);
  for (size_t i = 0; i < turned.size(); ++i) ASSERT_EQ(turned[i], i % 130 * 3 + i / 130);
}

TEST(Quantization, ScalesMayBeScalarsListsOfOneOrRunAlongANegativeAxis) {
  GraphBuilder b;
  const auto x = b.input({2, 2});
  const auto pair = [&](const Tensor& scales, const GraphBuilder::Attributes& axis = {}) {
    const auto scale = b.constant(scales);
    return b.op("DequantizeLinear", {b.op("QuantizeLinear", {x, scale}, axis), scale}, axis);
  };
  const std::vector<float> input{5, 7, -3, 900};
  EXPECT_THAT(result_of(b.prepared({pair(Tensor::of<float>({}, {2}))}), input), ElementsAre(4, 8, 0, 510));
  const auto whole = pair(Tensor::of<float>({1}, {2}));
  const auto by_column = pair(Tensor::of<float>({2}, {1, 4}), {{"axis", -1}});
  EXPECT_THAT(result_of(b.prepared({b.op("Add", {whole, by_column})}), input), ElementsAre(9, 16, 0, 1410));
}

TEST(Quantization, FakeQuantizeBecomesIntegersWhereItsZeroPointIsWhole) {
  GraphBuilder b;
  const auto x = b.input({4});
  const auto fake = [&](float low, float high) {
    const auto [from, to] = std::pair(b.scalar(low), b.scalar(high));
    return b.prepared({b.op("org.openvinotoolkit.FakeQuantize", {x, from, to, from, to}, {{"levels", 256}})});
  };
  EXPECT_THAT(operators_of(fake(-10, 500)), ElementsAre("QuantizeLinear", "DequantizeLinear"));
  EXPECT_THAT(result_of(fake(-10, 500), {-99, 0.9f, 3.2f, 999}), ElementsAre(-10, 0, 4, 500));
  EXPECT_THAT(result_of(fake(-9, 501), {-99, 0.9f, 3.2f, 999}),
              ::testing::Pointwise(::testing::FloatNear(1e-4f), std::vector<float>{-9, 1, 3, 501}));
}

TEST(Quantization, FewBitQuantBecomesClippedIntegers) {
  GraphBuilder b;
  const auto y =
      b.op("qonnx.custom_op.general.Quant", {b.input({5}), b.scalar(0.5f), b.scalar(0), b.scalar(3)},
           {{"signed", 1}, {"narrow", 1}});
  EXPECT_THAT(operators_of(b.prepared({y})), ElementsAre("Clip", "QuantizeLinear", "DequantizeLinear"));
  EXPECT_THAT(result_of(b.prepared({y}), {-9, -0.7f, 0.25f, 0.75f, 9}),
              ElementsAre(-1.5f, -0.5f, 0, 1, 1.5f));
}

}  // namespace
}  // namespace spotter::engine
