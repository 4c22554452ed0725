#include <gmock/gmock.h>

#include <random>

#include "calibration/audit/drift.h"
#include "calibration/audit/window.h"
#include "calibration/sampling/budget.h"
#include "tests/support/test_files.h"

namespace spotter::calibration {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class Judging : public ::testing::Test {
 protected:
  static ClassComparison person(bool agrees) { return {0, {}, agrees ? Matches{2, 0, 0} : Matches{0, 1, 0}}; }
  static ClassComparison ten_cars() { return {1, {}, {20, 0, 0}}; }

  void add(int count, const FrameComparison& frame) {
    for (int i = 0; i < count; ++i) window_.add({Time(1h), 100, frame});
  }
  AgreementJudge::Ruling ruling() { return judge_.judge(window_.summary(), {"person", "car"}, 0.95); }

  AuditWindow window_;
  AgreementJudge judge_;
};

TEST_F(Judging, AnEmptySceneIsNotPerfect) {
  add(1000, {});
  EXPECT_EQ(ruling().state, AuditState::too_little_evidence);
}

TEST_F(Judging, ParkedCarsDoNotHideAMissedPerson) {
  add(30, {person(false), ten_cars()});
  add(2000, {ten_cars()});
  EXPECT_EQ(ruling().state, AuditState::degraded);
  EXPECT_THAT(ruling().reason, HasSubstr("\"person\" is 0.000"));
}

TEST_F(Judging, RecoversOnlyClearOfTheBound) {
  add(100, {person(false)});
  ASSERT_EQ(ruling().state, AuditState::degraded);
  add(274, {person(true)});  // 0.955
  EXPECT_EQ(ruling().state, AuditState::degraded);
  add(10, {person(true)});
  EXPECT_EQ(ruling().state, AuditState::ok);
}

TEST_F(Judging, OldEvidenceExpires) {
  add(100, {person(true)});
  ASSERT_EQ(ruling().state, AuditState::ok);
  window_.drop_before(Time(2h));
  EXPECT_EQ(ruling().state, AuditState::too_little_evidence);
}

TEST_F(Judging, AGoodModelWithBurstsOfMissesIsNeverDegraded) {
  std::mt19937 random(1);
  for (int frame = 0; frame < 30'000; ++frame) {
    random() % 200 == 0 ? add(3, {person(false)}) : add(1, {person(true)});
    if (frame % 50 != 0) continue;
    ASSERT_NE(ruling().state, AuditState::degraded) << frame;
  }
}

std::vector<DriftChange> changes(LightWatch& watch, double seconds, double brightness) {
  std::vector<DriftChange> all(static_cast<size_t>(seconds / LightWatch::kStepSeconds));
  for (DriftChange& change : all) change = watch.add(brightness);
  std::erase(all, DriftChange::none);
  return all;
}

TEST(Light, NightIsDriftButAPassingShadowIsNot) {
  LightWatch watch;
  EXPECT_THAT(changes(watch, 20, 120), ::testing::IsEmpty());
  EXPECT_THAT(changes(watch, 4, 10), ::testing::IsEmpty());
  EXPECT_THAT(changes(watch, 20, 90), ::testing::IsEmpty());
  EXPECT_EQ(changes(watch, 60, 10), std::vector{DriftChange::began});
  EXPECT_EQ(changes(watch, 60, 120), std::vector{DriftChange::ended});
}

TEST(Light, ANightThatWasCheckedIsNoDriftAgain) {
  LightWatch watch({120});
  ASSERT_EQ(changes(watch, 60, 10), std::vector{DriftChange::began});
  watch.trust();
  EXPECT_THAT(changes(watch, 60, 120), ::testing::IsEmpty());
  EXPECT_THAT(changes(watch, 60, 12), ::testing::IsEmpty());
}

TEST(Saturation, NamesTheWorstLayerOnceItLasts) {
  SaturationWatch watch;
  for (int i = 0; i < 7; ++i) EXPECT_EQ(watch.add({NAN, 0.01f, 0.3f}, 0.05), DriftChange::none);
  EXPECT_EQ(watch.add({NAN, 0.01f, 0.3f}, 0.05), DriftChange::began);
  EXPECT_EQ(watch.worst().value_or(SaturationWatch::Worst{}).step, 2);
}

TEST(Budget, IsKeptAndSharedEquallyByTime) {
  struct Asker {
    std::string name;
    int every_ms;
    double cost_s;
    double used_s = 0;
  };
  std::vector<Asker> askers{{"fast and heavy", 10, 0.04}, {"light", 40, 0.005}, {"slow", 500, 0.01}};
  Budget budget;
  budget.set_share(0.05);
  budget.grant("gone", Budget::Clock::time_point(1h));
  budget.settle(0, Budget::Clock::time_point(1h));
  for (int ms = 0; ms < 300'000; ms += 10) {
    const Budget::Clock::time_point now(1h + std::chrono::milliseconds(ms));
    for (Asker& asker : askers) {
      if (ms % asker.every_ms != 0 || !budget.grant(asker.name, now)) continue;
      asker.used_s += asker.cost_s;
      budget.settle(asker.cost_s, now);
    }
  }
  for (const Asker& asker : askers) EXPECT_NEAR(asker.used_s, 5, 0.25) << asker.name;
}

TEST(History, SumsByPeriodAndForgetsWhatIsOld) {
  const testing::TempFolder folder;
  const Time day_one(std::chrono::days(20'000));
  const AuditedFrame missed{day_one, 100, {{0, {0, 1, 0}, {0, 1, 0}, {0.6, 1}}}};
  const AuditedFrame agreed{day_one + 5min, 50, {{0, {2, 0, 0}, {2, 0, 0}, {0.2, 1}}}};
  AuditHistory(folder.path())
      .add({"v1", "basis", {missed, agreed}, {{day_one, "degraded", true, "text"}}, {{2, 60}}}, {"person"},
           day_one, 30);

  AuditHistory history(folder.path());
  const auto hours = history.periods(day_one, 60min);
  ASSERT_EQ(hours.size(), 1);
  EXPECT_EQ(hours[0].frames, 2);
  EXPECT_EQ(hours[0].published.whole, 3);
  EXPECT_EQ(hours[0].brightness, 75);
  EXPECT_EQ(history.periods(day_one, 1min).size(), 2);
  EXPECT_EQ(history.classes(day_one).at("person"), (Matches{2, 1, 0}));
  EXPECT_EQ(history.evidence("basis", day_one).size(), 2);
  EXPECT_EQ(history.evidence("another", day_one).size(), 0);

  history.add({"v1"}, {}, day_one + std::chrono::days(31), 30);
  EXPECT_TRUE(history.periods({}, 60min).empty() && history.events({}, 10).empty() &&
              history.seconds_by_band().empty());
}

TEST(History, RefusesAnotherFormat) {
  const testing::TempFolder folder;
  Database(folder.path() / "audit.sqlite", 99, "CREATE TABLE future (x)").run("SELECT 1");
  EXPECT_THAT(testing::error_of([&] { const AuditHistory history(folder.path()); }),
              HasSubstr("has format 99"));
}

}  // namespace
}  // namespace spotter::calibration
