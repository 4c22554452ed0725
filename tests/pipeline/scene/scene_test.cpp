#include "pipeline/scene/scene.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "pipeline/scene/label_filter.h"
#include "pipeline/scene/stream_clock.h"

namespace spotter::pipeline {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// 40 wide and 80 high, with its feet at the point.
Label standing(float x, float y, int class_index = 0, float confidence = 0.9f) {
  return {class_index == 0 ? "person" : "dog", class_index, confidence, Box{x - 20, y - 80, 40, 80}};
}

// Ten frames a second of 1000x1000.
class Film {
 public:
  explicit Film(const SceneOptions& options = {}) : scene(options) { findings.size = {1000, 1000}; }

  void show(const std::vector<Label>& labels, int frames = 1, const std::vector<Label>& weak = {}) {
    for (int i = 0; i < frames; ++i, now_s += step_s) {
      findings.labels = labels;
      scene.follow(findings, weak, now_s);
      scene.report(findings);
    }
  }

  void walk(Point from, Point to, int frames) {
    for (int i = 0; i <= frames; ++i) {
      const float share = static_cast<float>(i) / frames;
      show({standing(std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share))});
    }
  }

  // Those since the last call.
  std::vector<std::string> events() {
    std::vector<std::string> lines;
    for (const SceneEvent& event : std::exchange(findings.events, {})) {
      lines.push_back(fmt::format("{} {}", event.name(), event.label.track));
      if (event.kind == SceneEvent::Kind::cross) lines.back() += event.inward ? " in" : " out";
      if (event.duration_s > 0) lines.back() += fmt::format(" {:.1f}", event.duration_s);
    }
    return lines;
  }

  Scene scene;
  Findings findings;
  double now_s = 0;
  double step_s = 0.1;
};

TEST(Tracks, AParkedObjectAlertsOnceThoughItFlickers) {
  Film film;
  for (int i = 0; i < 20; ++i) {
    film.show({standing(500, 500)}, 5);
    film.show({}, 15);
  }
  EXPECT_THAT(film.events(), ElementsAre("appear 1"));
  film.show({}, 5);
  EXPECT_THAT(film.events(), ElementsAre("leave 1 38.4"));
}

TEST(Tracks, ABriefFalseFindingIsNoEventAndTakesNoId) {
  Film film;
  film.show({standing(100, 100)}, 2);
  EXPECT_EQ(film.findings.labels[0].track, 0);
  film.show({}, 30);
  EXPECT_THAT(film.events(), IsEmpty());
  film.show({standing(100, 100)}, 4);
  EXPECT_EQ(film.findings.labels[0].track, 1);
}

TEST(Tracks, WeakFindingsKeepATrackButStartNone) {
  Film film;
  film.show({standing(500, 500)}, 5);
  film.show({}, 100, {standing(500, 500, 0, 0.2f), standing(100, 100, 0, 0.2f)});
  film.show({standing(500, 500)});
  EXPECT_THAT(film.events(), ElementsAre("appear 1"));
}

TEST(Tracks, AWaveringClassIsOneObject) {
  Film film;
  for (int i = 0; i < 10; ++i) {
    film.show({standing(500, 500, 0)}, 5);
    film.show({standing(500, 500, 0), standing(501, 500, 1)}, 5);
    film.show({standing(501, 500, 1)}, 25);
  }
  EXPECT_THAT(film.events(), ElementsAre("appear 1"));
}

TEST(Tracks, TwoThatPassEachOtherKeepTheirIds) {
  Film film;
  for (int i = 0; i < 80; ++i) {
    std::vector<Label> labels{standing(100 + 10 * i, 500), standing(900 - 10 * i, 505)};
    if (std::abs(i - 40) < 3) labels.pop_back();  // hidden behind the other
    film.show(labels);
  }
  EXPECT_EQ(film.findings.labels[0].track, 1);
  EXPECT_EQ(film.findings.labels[1].track, 2);
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "appear 2"));
}

TEST(Tracks, FollowAnObjectThatMovesItsOwnWidthInEachFrame) {
  Film film;
  film.step_s = 0.5;
  film.walk({50, 500}, {950, 500}, 20);
  EXPECT_THAT(film.events(), ElementsAre("appear 1"));
}

TEST(Tracks, OutlastACutAndAChangeOfSize) {
  Film film;
  film.show({standing(500, 500)}, 5);
  film.scene.cut();
  film.findings.size = {500, 500};
  film.show({{"person", 0, 0.9f, Box{240, 210, 20, 40}}}, 30);
  film.scene.finish(film.findings);
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "leave 1 3.4"));
}

const Outline kMiddleThird{{{0.3f, 0}, {0.6f, 0}, {0.6f, 1}, {0.3f, 1}}};

TEST(Zones, CountAndTimeAStay) {
  Film film({.zones = {{"yard", kMiddleThird, {}, 0.3, 2}}});
  film.walk({105, 1000}, {495, 1000}, 39);  // along the frame's edge
  EXPECT_THAT(film.findings.zones, ElementsAre(ZoneCount{"yard", 1}));
  EXPECT_NEAR(film.findings.labels[0].zones.at(0).dwell_s, 1.9, 1e-6);
  film.walk({505, 1000}, {705, 1000}, 20);
  EXPECT_THAT(film.findings.zones, ElementsAre(ZoneCount{"yard", 0}));
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "enter 1", "dwell 1 2.0", "exit 1 3.0"));
}

TEST(Zones, WhatLeavesInsideExitsFirst) {
  Film film({.zones = {{"yard", kMiddleThird}, {"kennel", kMiddleThird, {"dog"}}}});
  film.show({standing(500, 500)}, 11);
  film.show({}, 20);
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "enter 1", "exit 1 1.0", "leave 1 1.0"));
}

const Line kDoor{"door", {{{300, 500}, {700, 500}}}};

TEST(Lines, CountEachDirectionBetweenTheirEndsOnly) {
  Film film({.lines = {kDoor}});
  film.walk({500, 400}, {500, 600}, 20);
  film.walk({500, 600}, {800, 600}, 30);
  film.walk({800, 600}, {800, 400}, 20);  // around its end
  film.walk({800, 400}, {600, 400}, 20);
  film.walk({600, 400}, {600, 600}, 20);
  film.walk({600, 600}, {600, 400}, 20);
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "cross 1 in", "cross 1 in", "cross 1 out"));
  EXPECT_THAT(film.findings.lines, ElementsAre(LineCount{"door", 2, 1}));
}

TEST(Lines, ACrossingBeforeTheObjectAppearsIsCounted) {
  Film film({.lines = {kDoor}});
  film.walk({500, 485}, {500, 685}, 10);
  EXPECT_THAT(film.events(), ElementsAre("appear 1", "cross 1 in"));
}

TEST(Places, ABoxThatTremblesOnTheBorderDoesNothing) {
  Film film({.zones = {{"below", {{{0, 0.5f}, {1, 0.5f}, {1, 1}, {0, 1}}}}}, .lines = {kDoor}});
  film.walk({500, 400}, {500, 495}, 10);
  for (int i = 0; i < 100; ++i) film.show({standing(500, i % 2 ? 496 : 504)});
  EXPECT_THAT(film.events(), ElementsAre("appear 1"));
}

TEST(Places, FiftyNoisyWalkersAreCountedExactly) {
  Film film({.lines = {{"middle", {{{0, 0.5f}, {1, 0.5f}}}}}});
  film.findings.size = {3000, 1000};
  std::mt19937 random(3);
  std::normal_distribution<float> noise(0, 1.5f);
  for (int step = 0; step < 100; ++step) {
    std::vector<Label> labels;
    for (int i = 0; i < 50; ++i) {
      if (random() % 10 == 0) continue;
      const float y = i < 30 ? 150 + 7 * step : 900 - 6 * step;
      labels.push_back(standing(50 + 55 * i + noise(random), y + noise(random)));
    }
    film.show(labels);
  }
  EXPECT_THAT(film.findings.lines, ElementsAre(LineCount{"middle", 30, 20}));
  EXPECT_EQ(film.events().size(), 100);
}

TEST(LabelFilter, DropsByClassSizeAndMask) {
  const auto passes = [](const SceneOptions& options) {
    std::vector<Label> labels{standing(500, 500)};
    LabelFilter(options).apply(labels, {1000, 1000});
    return !labels.empty();
  };
  EXPECT_TRUE(passes({.classes = {"dog", "person"}, .min_size = {40, 80}, .max_size = Size{40, 80}}));
  EXPECT_FALSE(passes({.classes = {"dog"}}));
  EXPECT_FALSE(passes({.min_size = {41, 0}}));
  EXPECT_FALSE(passes({.max_size = Size{100, 79}}));
  const Outline ground{{{0, 490}, {1000, 490}, {500, 900}}};
  EXPECT_FALSE(passes({.masks = {ground}}));
  EXPECT_TRUE(passes({.masks = {ground}, .anchor = Anchor::centre}));
}

TEST(StreamClock, GoesOnByOneFrameAcrossACut) {
  StreamClock clock;
  EXPECT_EQ(clock.advance({.pts_ns = 7'000'000'000}), 0);
  EXPECT_EQ(clock.advance({.pts_ns = 7'500'000'000}), 0.5);
  EXPECT_EQ(clock.advance({.pts_ns = 0, .epoch = 1}), 1);
  EXPECT_EQ(clock.advance({.pts_ns = 250'000'000, .epoch = 1}), 1.25);
}

}  // namespace
}  // namespace spotter::pipeline
