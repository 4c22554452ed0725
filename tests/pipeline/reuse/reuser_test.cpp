#include "pipeline/reuse/reuser.h"

#include <gtest/gtest.h>

#include "pipeline/path/label_path.h"
#include "tests/support/graph_builder.h"

namespace spotter::pipeline {
namespace {

// A classifier of two classes, so that there is always a finding.
std::shared_ptr<const Network> small_network(unsigned seed, const std::string& decoder = "logits") {
  testing::GraphBuilder b(seed);
  const std::string scores = b.op("GlobalAveragePool", {b.conv(b.input({1, 3, 64, 64}), 2)});
  Card card;
  card.input.range = 1;
  card.input.resize = Resize::letterbox;
  card.output.decoder = decoder;
  return std::make_shared<const Network>(card, b.graph({b.op("Flatten", {scores})}));
}

Frame plain_frame(int level, Size size = {64, 64}) {
  const auto picture = std::make_shared<Picture<ChannelOrder::rgb>>(size);
  for (int y = 0; y < size.height; ++y) std::ranges::fill(picture->canvas().row(y), level);
  return frame_of(picture->view(), picture);
}

// It is within every dead band of the plain frame at 100, so it tells whether anything was held.
Frame speckled_frame(Size size = {64, 64}) {
  const auto picture = std::make_shared<Picture<ChannelOrder::rgb>>(size);
  for (int y = 0; y < size.height; ++y) {
    for (int i = 0; auto& level : picture->canvas().row(y)) level = i++ % 24 < 3 ? 101 : 100;
  }
  return frame_of(picture->view(), picture);
}

class ReuserTest : public ::testing::Test {
 protected:
  void settle(int level = 100, Size size = {64, 64}) {
    for (int i = 0; i < 42; ++i) path_.label(workspace_, plain_frame(level, size));
    ASSERT_GT(band(), 0);
  }
  static bool is_exact(LabelPath& path, Workspace& workspace, const Frame& frame) {
    const float served = path.label(workspace, frame).labels.at(0).confidence;
    LabelPath dense(*workspace.network(), {});
    return served == dense.label(workspace, frame).labels.at(0).confidence;
  }
  int band() const { return path_.reuse().value_or(ReuseReport{}).dead_band; }

  Workspace workspace_{small_network(1)};
  LabelPath path_{*workspace_.network(), {.thresholds = {0.1f}, .reuse = Reuse::automatic}};
};

TEST_F(ReuserTest, AReconnectionDropsWhatWasHeld) {
  settle();
  Frame frame = speckled_frame();
  EXPECT_FALSE(is_exact(path_, workspace_, frame));
  frame.stamp.epoch = 1;
  EXPECT_TRUE(is_exact(path_, workspace_, frame));
}

TEST_F(ReuserTest, AnotherSizeStartsOver) {
  settle();
  EXPECT_TRUE(is_exact(path_, workspace_, speckled_frame({128, 128})));
  EXPECT_EQ(band(), 0);
}

TEST_F(ReuserTest, AnotherModelStartsOver) {
  settle();
  Workspace other(small_network(2));
  EXPECT_TRUE(is_exact(path_, other, speckled_frame()));
  EXPECT_EQ(band(), 0);
}

TEST_F(ReuserTest, ACutToAnotherSceneStartsOver) {
  settle();
  EXPECT_TRUE(is_exact(path_, workspace_, plain_frame(200)));
  EXPECT_EQ(band(), 0);
}

TEST_F(ReuserTest, LetterboxBarsDoNotHideDusk) {
  settle(30, {64, 32});
  const int earned = band();
  EXPECT_TRUE(is_exact(path_, workspace_, plain_frame(18, {64, 32})));
  EXPECT_LT(band(), earned);
}

TEST(LightWatch, KnowsTheLightsOfLate) {
  LightWatch watch;
  const auto is_new = [&](std::uint8_t level) {
    return watch.sees_new_light({.data = &level, .width = 1, .height = 1, .channels = 1}, {0, 0, 1, 1});
  };
  EXPECT_FALSE(is_new(100));
  EXPECT_FALSE(is_new(120));
  EXPECT_TRUE(is_new(60));
  for (int i = 0; i < 2000; ++i) EXPECT_FALSE(is_new(100));
  EXPECT_TRUE(is_new(60));
}

double saved_on_a_still_picture(const std::shared_ptr<const Network>& network, size_t most_bytes) {
  Reuser reuser(most_bytes);
  Workspace workspace(network);
  const Selection published({}, network->classes());
  for (int i = 0; i < 50; ++i) {
    workspace.load(plain_frame(100));
    reuser.run(workspace, published);
  }
  return reuser.report().saved;
}

TEST(Reuser, RunsDensePastTheMemoryCap) {
  const auto network = small_network(1);
  const size_t needed = engine::HeldRun::bytes_for(*network->model());
  EXPECT_GT(saved_on_a_still_picture(network, needed), 0.3);
  EXPECT_EQ(saved_on_a_still_picture(network, needed - 1), 0);
}

TEST(Reuser, RunsDenseWithoutADecoder) {
  EXPECT_EQ(saved_on_a_still_picture(small_network(1, "none"), Reuser::kMostHeldBytes), 0);
}

}  // namespace
}  // namespace spotter::pipeline
