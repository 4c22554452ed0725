#include "daemon/wire/messages.h"

#include <gmock/gmock.h>

#include "tests/support/test_files.h"

namespace spotter::wire {
namespace {

using ::testing::HasSubstr;

const Time kTime{std::chrono::milliseconds(1'799'056'804'300)};

LabelMessage one_person() {
  return {.run = "c41d",
          .stream = "gate",
          .seq = 41,
          .frame = 43,
          .pts_ns = 4'300'000'000,
          .time = kTime,
          .width = 768,
          .height = 432,
          .model = {"yolox_nano", "3f9a1c", "int8"},
          .labels = {{"person", 0, 0.91f, pipeline::Box{310.5f, 80, 96.25f, 288}}}};
}

TEST(Messages, LabelsHaveTheDocumentedForm) {
  EXPECT_EQ(to_json(one_person()),
            R"({"schema":1,"run":"c41d","stream":"gate","seq":41,"frame":43,"pts_ns":4300000000,)"
            R"("time":"2027-01-04T10:00:04.300Z","width":768,"height":432,)"
            R"("model":{"name":"yolox_nano","version":"3f9a1c","precision":"int8"},)"
            R"("labels":[{"label":"person","class":0,"confidence":0.91,"box":[310.5,80,96.25,288]}]})");
}

TEST(Messages, EveryKindOfLabelComesBack) {
  LabelMessage message = one_person();
  message.labels[0].landmarks = pipeline::Landmarks{{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10.5f}}};
  message.labels.push_back(
      {.name = "otherwise", .confidence = 0.3f, .best_guess = {{"é \"a\"\\\n", 7, 0.3f}}});
  EXPECT_EQ(std::get<LabelMessage>(parse_message(to_json(message))), message);
}

TEST(Messages, ANameThatIsNotUtf8StillGivesJson) {
  LabelMessage message = one_person();
  message.labels[0].name = "caf\xE9!";
  EXPECT_EQ(std::get<LabelMessage>(parse_message(to_json(message))).labels[0].name, "caf\uFFFD!");
}

TEST(Messages, ABoxOnTheEdgeStaysInsideTheFrame) {
  LabelMessage message = one_person();
  message.labels[0].box = {0.125f, 0, 767.875f, 432};
  EXPECT_THAT(to_json(message), HasSubstr("[0.13,0,767.87,432]"));
}

TEST(Messages, DetailsOfAnEventStandBesideItsOtherKeys) {
  EventMessage event{"c41d", "gate", "end", kTime, "ended", R"({"total":5})"};
  EXPECT_THAT(to_json(event), ::testing::EndsWith(R"("text":"ended","total":5})"));
  EXPECT_EQ(std::get<EventMessage>(parse_message(to_json(event))), event);
  event.details = "{}";
  EXPECT_EQ(std::get<EventMessage>(parse_message(to_json(event))), event);
}

TEST(Messages, AHeartbeatComesBack) {
  const Heartbeat beat{"c41d", kTime, 0.5, true, {{"gate", "running", 7, "ok", "agrees"}, {"yard", "down"}}};
  EXPECT_EQ(std::get<Heartbeat>(parse_message(to_json(beat))), beat);
}

TEST(Messages, WhatIsNoMessageIsRefused) {
  for (const char* text : {"", "[]", "{\"schema\":1}", "{\"schema\":1e30}", "{\"schema\":1,\"event\":5}"}) {
    EXPECT_THAT(testing::error_of([&] { parse_message(text); }), HasSubstr("not a Spotter message"));
  }
  const char* far_off =
      R"({"schema":1,"run":"r","stream":"s","event":"e","time":"3057-01-04T10:00:04.300Z"})";
  EXPECT_THAT(testing::error_of([&] { parse_message(far_off); }), HasSubstr("is not a time"));
  EXPECT_THAT(testing::error_of([] { parse_message("{\"schema\":2}"); }), HasSubstr("update the client"));
}

}  // namespace
}  // namespace spotter::wire
