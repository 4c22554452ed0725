#include "engine/reuse/held_run.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/engine/runtime/compiled.h"
#include "tests/engine/runtime/random_network.h"

namespace spotter::engine {
namespace {

// A noisy picture in which patches change.
class Scene {
 public:
  Scene(const Graph& graph, Isa isa, unsigned seed)
      : random_(seed),
        model_(std::make_shared<const Model>(
            graph, CompileOptions{.pixels = PixelInput{{0.008F, 0.008F, 0.008F}, {-1.024F, -1.024F, -1.024F}},
                                  .isa = isa})),
        dense(model_),
        held(model_),
        pixels(dense.pixels()) {
    paint({0, 0, pixels.width, pixels.height}, 255);
  }

  // Moves each value by `most` at most.
  void paint(const Region& region, int most) {
    for (int y = region.top; y < std::min(region.bottom, pixels.height); ++y) {
      for (int i = 3 * region.left; i < 3 * std::min(region.right, pixels.width); ++i) {
        std::uint8_t& level = pixels.data[y * pixels.row_stride + i];
        level = std::clamp<int>(level + static_cast<int>(random_() % (2 * most + 1)) - most, 0, 255);
      }
    }
  }

  Region any_patch() {
    const int x = static_cast<int>(random_() % pixels.width);
    const int y = static_cast<int>(random_() % pixels.height);
    return {x, y, x + 1 + static_cast<int>(random_() % 6), y + 1 + static_cast<int>(random_() % 6)};
  }

  bool matches_dense() {
    dense.run();
    return std::ranges::equal(dense.outputs(), held.results().outputs(),
                              [](const Tensor& a, const Tensor& b) { return a.floats() == b.floats(); });
  }

 private:
  std::mt19937 random_;
  std::shared_ptr<const Model> model_;

 public:
  Session dense;
  HeldRun held;
  PixelBuffer pixels;
};

Graph two_layers(std::int64_t width = 96) {
  testing::GraphBuilder b;
  std::string x = b.qdq(b.input({1, 3, 64, width}), 0.008F, 128);
  for (int i = 0; i < 2; ++i) x = b.qdq(b.silu(b.conv(x, 16, {.quantized = true})), 0.01F, 30);
  return b.prepared({x});
}

TEST(HeldRun, WithoutADeadBandGivesTheDenseBits) {
  const auto isas = available_isas();
  for (unsigned seed = 0; seed < 120; ++seed) {
    Scene scene(random_network(seed, seed % 4 != 0, 3, seed % 10 == 0 ? 66 : 14), isas[seed % isas.size()],
                seed);
    for (int frame = 0; frame < 5; ++frame) {
      if (frame % 2 == 1) scene.held.take_motion(scene.pixels, 40);
      scene.held.run(scene.pixels, {});
      ASSERT_TRUE(scene.matches_dense()) << "seed " << seed << ", frame " << frame;
      for (int patches = frame; patches >= 0; --patches) scene.paint(scene.any_patch(), 200);
    }
  }
}

TEST(HeldRun, ANarrowerRegionMakesUpForWhatWasKeptBack) {
  int inexact = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Scene scene(random_network(seed, true, 3, 20), best_isa(), seed);
    const Region whole{0, 0, scene.pixels.width, scene.pixels.height};
    for (int frame = 0; frame < 3; ++frame) {
      scene.paint(whole, 3);
      scene.paint(scene.any_patch(), 200);
      scene.held.run(scene.pixels, {.far_band = 32});
    }
    inexact += scene.matches_dense() ? 0 : 1;
    const std::span all(&whole, 1);
    scene.held.run(scene.pixels, seed % 2 == 0 ? Tolerance{8, 32, {}, all} : Tolerance{0, 32, all});
    ASSERT_TRUE(scene.matches_dense()) << seed;
  }
  EXPECT_GT(inexact, 20);
}

TEST(HeldRun, WorksOnlyWhereThePictureChanged) {
  Scene scene(two_layers(1100), best_isa(), 1);
  EXPECT_EQ(scene.held.run(scene.pixels, {}), 1);
  const double idle = scene.held.run(scene.pixels, {});
  EXPECT_EQ(idle, 0);
  scene.paint({1020, 30, 1030, 34}, 100);
  EXPECT_LT(scene.held.run(scene.pixels, {}), 0.5);
  EXPECT_TRUE(scene.matches_dense());
  scene.held.forget();
  EXPECT_EQ(scene.held.run(scene.pixels, {}), 1);
}

TEST(HeldRun, NoiseCostsWorkOnlyInTheNearRegions) {
  Scene scene(two_layers(), best_isa(), 1);
  scene.held.run(scene.pixels, {});
  scene.paint({0, 0, 96, 64}, 2);
  EXPECT_EQ(scene.held.run(scene.pixels, {4, 16}), 0);
  const Region quarter{0, 0, 48, 32};
  const double work = scene.held.run(scene.pixels, {4, 16, {&quarter, 1}});
  EXPECT_GT(work, 0);
  EXPECT_LT(work, 0.3);
}

TEST(HeldRun, OneValueThatLeapsIsTakenOnThoughTheMeanHardlyMoves) {
  Scene scene(two_layers(), best_isa(), 1);
  scene.pixels.data[100] = 0;
  scene.held.run(scene.pixels, {});
  scene.pixels.data[100] = 16;
  EXPECT_EQ(scene.held.run(scene.pixels, {4, 16}), 0);
  scene.pixels.data[100] = 17;
  EXPECT_GT(scene.held.run(scene.pixels, {4, 16}), 0);
}

TEST(HeldRun, ASlowFadeDoesNotPileUp) {
  Scene scene(two_layers(), best_isa(), 1);
  for (int frame = 0; frame < 120; ++frame) {
    for (int i = 0; i < 64 * 288; ++i) {
      std::uint8_t& level = scene.pixels.data[i / 288 * scene.pixels.row_stride + i % 288];
      level -= level > 0 ? 1 : 0;
    }
    scene.held.run(scene.pixels, {.far_band = 3});
    scene.dense.run();
    // The dead band of each of three tensors, however long the fade has lasted.
    const auto held = scene.held.results().outputs()[0].floats();
    const auto dense = scene.dense.outputs()[0].floats();
    ASSERT_TRUE(std::ranges::equal(held, dense, [](float a, float b) {
      return std::abs(a - b) < 9.5F * 0.01F;
    })) << frame;
  }
}

}  // namespace
}  // namespace spotter::engine
