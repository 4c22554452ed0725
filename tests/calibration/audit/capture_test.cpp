#include <gmock/gmock.h>

#include <random>

#include "calibration/capture/captured_dataset.h"
#include "calibration/capture/stream_capture.h"
#include "calibration/evaluation/predict.h"
#include "calibration/images/image.h"
#include "tests/support/test_files.h"

namespace spotter::calibration {
namespace {

pipeline::BgrPicture random_picture(pipeline::Size size, unsigned seed) {
  pipeline::BgrPicture picture(size);
  std::mt19937 random(seed);
  for (std::uint8_t& byte : picture.bytes()) byte = random();
  return picture;
}

TEST(Sets, NeighboursNeverLandOnBothSides) {
  std::optional<std::pair<CaptureSet, double>> last;
  std::array<double, 2> counts{};
  for (std::int64_t frame = 0; frame < 50'000; ++frame) {
    const auto set = set_of({.pts_ns = frame * 40'000'000, .epoch = frame % 7}, true);
    if (!set) continue;
    ASSERT_TRUE(!last || last->first == *set || frame * 0.04 - last->second > 0.55) << frame;
    last = {*set, frame * 0.04};
    ++counts[static_cast<int>(*set)];
  }
  EXPECT_NEAR(counts[1] / (counts[0] + counts[1]), kAccuracyShare, 0.05);
}

TEST(Sets, RoundIntervalsFillBoth) {
  for (const int interval_s : {1, 10, 30, 60, 90, 300, 900, 3600}) {
    int accuracy = 0;
    for (int i = 0; i < 200; ++i) {
      accuracy += set_of({.time = Time(std::chrono::seconds(1'800'000'001 + i * interval_s))}, false) ==
                  CaptureSet::accuracy;
    }
    EXPECT_NEAR(accuracy, 55, 25) << interval_s;
  }
}

class Store : public ::testing::Test {
 protected:
  static constexpr std::int64_t kQuota = 400'000;  // about twenty frames

  std::int64_t add(int band, std::int64_t quota = kQuota) {
    return store_.add({.band = band, .signature = "x"}, random_picture({64, 64}, 1), "jpeg", quota, "").id;
  }
  int in_band(int band) { return std::ranges::count(store_.frames(), band, &CapturedFrame::band); }

  testing::TempFolder folder_;
  CaptureStore store_{folder_.path()};
};

TEST_F(Store, TheDayDoesNotPushOutTheNight) {
  for (int i = 0; i < 6; ++i) add(0);
  for (int i = 0; i < 50; ++i) add(2);
  EXPECT_EQ(in_band(0), 6);
  EXPECT_GT(in_band(2), 6);
  EXPECT_LT(file_size(folder_.path() / "captures.sqlite"), kQuota);
}

TEST_F(Store, CorrectedFramesStay) {
  const std::vector<StoredLabel> labels{{"car", 1, {1, 2, 3, 4.5f}}};
  ASSERT_EQ(store_.correct({{add(2), labels}, {999, {}}}), 1);
  for (int i = 0; i < 30; ++i) add(2);
  EXPECT_EQ(store_.frames().front().corrections, labels);
  const size_t before = store_.frames().size();
  EXPECT_THAT(testing::error_of([&] { add(2, 30'000); }),
              ::testing::HasSubstr("corrected labels fill the quota"));
  EXPECT_EQ(store_.frames().size(), before);
}

TEST_F(Store, GivesBackEachBitAndItsChannelOrder) {
  const pipeline::AnyPicture picture = random_picture({33, 17}, 2);
  const pipeline::Transform transform{{189, 79}, {1, 2, 180, 70}, {0, 2, 33, 13}, pipeline::Filter::area};
  store_.add({.transform = transform, .signature = "x"}, picture, "jpeg", kQuota, "");
  const auto input = store_.input(store_.frames().front()).value_or(pipeline::ServedInput{});
  EXPECT_TRUE(input.picture == picture);
  EXPECT_EQ(input.transform, transform);
}

TEST(Replay, GivesTheServedTensorAndTheSameLabels) {
  SKIP_WITHOUT_DATA();
  const testing::TempFolder folder;
  const auto network = pipeline::load_network(testing::data_folder() / "models/yolox-nano/int8.json");
  const auto images = std::filesystem::directory_iterator(testing::data_folder() / "sets/coco-val/images");
  const pipeline::Frame frame = read_image(images->path());
  pipeline::Workspace workspace(network);
  workspace.load(frame);
  workspace.run();
  const Sighting sighting({frame, workspace, {{}, network->classes()}, true});
  StreamCapture capture(folder.path(), [](auto&&...) {});
  capture.start({.interval_s = 0});
  capture.consider(sighting, 0, false);
  capture.consider(sighting, 1, false);
  EXPECT_EQ(capture.status().duplicates, 1);

  WorkerPool pool(1);
  Job job(pool);
  const Dataset dataset = captured_dataset(CaptureStore(folder.path()).frames(), *network);
  ASSERT_EQ(dataset.size(), 1);
  dataset.for_each(job, "", [&](const Sample& sample, int) {
    EXPECT_TRUE(sample.served->picture == sighting.input.picture);
  });
  EXPECT_EQ(predict({network}, dataset, job, "", 0.05f)[0][0].findings, sighting.findings);
}

}  // namespace
}  // namespace spotter::calibration
