#include <cmath>

#include "tests/engine/graph/rewriting.h"
#include "tests/support/test_files.h"

namespace spotter::engine {
namespace {

class Refusal : public ::testing::Test {
 protected:
  std::string of(const GraphBuilder::Names& outputs) {
    return testing::error_of([&] { b.prepared(outputs); });
  }

  GraphBuilder b;
  const std::string x = b.input({1, 3, 8, 8});
};

TEST_F(Refusal, ListsEveryUnsupportedNodeAtOnce) {
  const auto first = b.op("NonZero", {x});
  const auto second = b.op("NonZero", {b.op("Relu", {first})});
  const auto third = b.op("vendor.Magic", {second});
  const auto faulty = b.op("Softmax", {x}, {{"axis", 9}});
  EXPECT_THAT(of({third, faulty}), AllOf(HasSubstr(first), HasSubstr(second), HasSubstr("vendor.Magic"),
                                         HasSubstr(faulty), HasSubstr("post-processing")));
}

TEST_F(Refusal, NamesWeightsThatAreNotFinite) {
  for (const float bad : {NAN, INFINITY}) {
    const auto weights = b.constant(Tensor::of<float>({1, 3, 1, 1}, {1, bad, 1}));
    EXPECT_THAT(of({b.op("Conv", {x, weights})}), HasSubstr("'" + weights + "'"));
    EXPECT_THAT(of({b.op("Conv", {x, b.op("Mul", {weights, b.scalar(2)})})}), HasSubstr("'" + weights + "'"));
  }
}

TEST_F(Refusal, NamesWeightsThatFoldToNaN) {
  const auto negative = b.scalar(-1);
  EXPECT_THAT(of({b.op("Mul", {x, b.op("Sqrt", {negative})})}),
              AllOf(HasSubstr("'" + negative + "'"), HasSubstr("NaN")));
  const auto variance = b.random({3}, -2, -1);
  const auto other = b.random({3});
  EXPECT_THAT(of({b.op("BatchNormalization", {x, other, other, other, variance})}),
              HasSubstr("'" + variance + "'"));
}

TEST_F(Refusal, SparesInfiniteBoundsAndMasks) {
  const auto clipped = b.op("Clip", {x, b.scalar(0), b.scalar(INFINITY)});
  const auto mask = b.constant(Tensor::of<float>({8}, {0, 0, 0, 0, 0, 0, 0, -INFINITY}));
  EXPECT_EQ(b.prepared({b.op("Softmax", {b.op("Add", {clipped, mask})})}).nodes.size(), 3);
}

TEST_F(Refusal, NamesTheNodeWhoseScaleHasTheWrongLength) {
  const auto y = b.op("QuantizeLinear", {x, b.random({4}, 1, 2)});
  EXPECT_THAT(of({y}), AllOf(HasSubstr("'" + y + "'"), HasSubstr("4 values")));
}

TEST_F(Refusal, NamesSlopesThatWouldWidenTheirInput) {
  for (const Shape& shape : {Shape{1, 1, 3, 1, 1}, Shape{2, 3, 1, 1}}) {
    const auto y = b.op("PRelu", {x, b.random(shape)});
    EXPECT_THAT(of({y}), AllOf(HasSubstr("'" + y + "'"), HasSubstr("does not broadcast")));
  }
}

TEST_F(Refusal, NamesTheCardsKeyForAnOpenSize) {
  EXPECT_THAT(of({b.op("Relu", {b.input({-1, 3, -1, -1})})}), HasSubstr("input.size"));
}

TEST_F(Refusal, StatesTheLimitOnMemory) {
  EXPECT_THAT(of({b.op("Tile", {x, b.integers({1, 1, 100'000, 100'000})})}),
              HasSubstr("limit of 2147483648 elements"));
  EXPECT_THAT(of({b.op("Relu", {b.op("Tile", {x, b.integers({1, 1, 2000, 2000})})})}),
              HasSubstr("limit of 4096 MiB"));
  const auto huge = b.op("ConstantOfShape", {b.integers({1 << 15, 1 << 15})});
  EXPECT_THAT(of({b.op("Add", {x, b.op("ReduceSum", {huge})})}), HasSubstr("limit of 2048 MiB"));
}

TEST_F(Refusal, ExplainsBrokenWiring) {
  EXPECT_THAT(of({"ghost"}), HasSubstr("nothing makes the output 'ghost'"));
  Graph cycle = b.graph({b.op("Relu", {x})});
  cycle.nodes[0].inputs = cycle.outputs;
  EXPECT_THAT(testing::error_of([&] { prepare(cycle); }), HasSubstr("cycle"));
}

}  // namespace
}  // namespace spotter::engine
