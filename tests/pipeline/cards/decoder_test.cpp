#include "pipeline/decode/decoder.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/error.h"
#include "pipeline/decode/overlap.h"
#include "tests/support/test_files.h"

namespace spotter::pipeline {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

constexpr float kNever = -20;  // a logit
constexpr float kSure = 20;

// Made-up outputs for a 64x32 input, which has 32, 8 and 2 cells at the strides 8, 16 and 32.
struct Outputs {
  Outputs(DecoderSpec spec, const std::vector<engine::Shape>& shapes, float fill = 0)
      : setup{std::move(spec), 64, 32} {
    setup.labels = {"cat", "dog"};
    for (const auto& shape : shapes) {
      setup.outputs.push_back({engine::DataType::f32, shape});
      std::ranges::fill(tensors.emplace_back(setup.outputs.back()).as<float>(), fill);
    }
  }

  void put(int output, size_t start, const std::vector<float>& values, size_t step = 1) {
    for (size_t i = 0; i < values.size(); ++i) tensors[output].as<float>()[start + i * step] = values[i];
  }

  std::vector<Label> decode(const Thresholds& thresholds = {}) const {
    const auto decoder = make_decoder(setup);
    std::vector<Label> labels(1, Label{"stale", 7, 1, Box{}, Landmarks{}, Label::Guess{}});
    decoder->decode(tensors, Selection(thresholds, decoder->classes()), labels);
    return labels;
  }

  std::string refusal() const {
    return error_of([&] { decode(); });
  }

  DecoderSetup setup;
  std::vector<engine::Tensor> tensors;
};

void expect_only(const Outputs& outputs, const std::string& name, float confidence, Box box) {
  const std::vector<Label> labels = outputs.decode();
  ASSERT_EQ(labels.size(), 1);
  EXPECT_EQ(labels[0].name, name);
  EXPECT_NEAR(labels[0].confidence, confidence, 1e-5);
  EXPECT_FALSE(labels[0].best_guess);
  const Box found = labels[0].box.value_or(Box{});
  EXPECT_THAT(
      (std::array{found.x, found.y, found.width, found.height}),
      ::testing::Pointwise(::testing::FloatNear(1e-3), std::array{box.x, box.y, box.width, box.height}));
}

TEST(Classifier, AppliesTheSoftmaxToLogitsOfAnySize) {
  Outputs outputs({"logits"}, {{1, 2}});
  outputs.put(0, 0, {1000, 1000 + std::log(3.0f)});
  const auto labels = outputs.decode();
  ASSERT_EQ(labels.size(), 1);
  EXPECT_EQ(labels[0].name, "dog");
  EXPECT_NEAR(labels[0].confidence, 0.75, 1e-4);
  EXPECT_FALSE(labels[0].box);
}

TEST(Classifier, PassesAtItsThresholdAndFallsBackBelow) {
  Outputs outputs({"probabilities"}, {{1, 2, 1, 1}});
  outputs.put(0, 0, {0.75, 0.25});
  EXPECT_EQ(outputs.decode({0.75}), (std::vector<Label>{{"cat", 0, 0.75}}));
  const Label fallback{"otherwise", Label::kNoClass, 0.75, {}, {}, Label::Guess{"cat", 0, 0.75}};
  EXPECT_EQ(outputs.decode({0.5, {{"cat", 0.8}}}), std::vector{fallback});
  EXPECT_TRUE(outputs.decode({0.8, {}, ""}).empty());
  EXPECT_EQ(outputs.decode(Thresholds::for_scoring()).size(), 2);
}

TEST(Classifier, RefusesASecondSoftmax) {
  Outputs outputs({"logits"}, {{1, 2}});
  outputs.setup.squashed = {true};
  EXPECT_THAT(outputs.refusal(), HasSubstr("\"probabilities\""));
}

TEST(Yolox, PlacesABoxByItsCellAndStride) {
  Outputs outputs({"yolox"}, {{1, 42, 7}});
  outputs.put(0, (32 + 6) * 7,
              {0.5, 0.25, std::log(2.0f), 0, 0.9, 0.1, 0.8});  // column 2, row 1 at stride 16
  expect_only(outputs, "dog", 0.72, {24, 12, 32, 16});
}

TEST(Yolov8, ReadsColumnsOrRows) {
  Outputs columns({"yolov8"}, {{1, 6, 42}});
  columns.put(0, 41, {20, 10, 8, 4, 0.2, 0.5}, 42);
  expect_only(columns, "dog", 0.5, {16, 8, 8, 4});
  Outputs rows({.decoder = "yolov8", .normalized = true}, {{1, 42, 6}});
  rows.put(0, 41 * 6, {0.5, 0.5, 0.25, 0.25, 0.7, 0.2});
  expect_only(rows, "cat", 0.7, {24, 12, 16, 8});
}

TEST(Yolov5, ReadsDecodedRowsOrRawHeads) {
  Outputs rows({"yolov5"}, {{1, 126, 7}});
  rows.put(0, 100 * 7, {20, 10, 8, 4, 0.9, 0.8, 0.1});
  expect_only(rows, "cat", 0.72, {16, 8, 8, 4});
  Outputs raw({.decoder = "yolov5", .anchors = {{{10, 6}}}}, {{1, 1, 2, 4, 7}}, kNever);
  raw.put(0, 6 * 7, {kSure, 0, kSure, 0, kSure, kNever, kSure});
  expect_only(raw, "dog", 1, {56 - 20, 24 - 3, 40, 6});
}

TEST(Yolov4, TakesAnyNumberOfHeadsWithAScaleEach) {
  const DecoderSpec spec{
      .decoder = "yolov4", .anchors = {{{1, 1}}, {{1, 1}}, {{1, 1}, {10, 6}}}, .scale_x_y = {1, 1, 1.5}};
  Outputs outputs(spec, {{1, 7, 1, 2}, {1, 7, 2, 4}, {1, 14, 4, 8}}, kNever);
  // The second anchor in column 3, row 2. A sigmoid of 1 lies 1.25 cells in.
  outputs.put(2, 7 * 32 + 19, {kSure, 0, std::log(2.0f), 0, kSure, 0, kNever}, 32);
  expect_only(outputs, "cat", 0.5, {34 - 10, 20 - 3, 20, 6});
}

TEST(Yolov4, AppliesTheSigmoidOnceWithNewCoords) {
  Outputs outputs({.decoder = "yolov4", .anchors = {{{10, 6}}}, .new_coords = true}, {{1, 2, 4, 7}});
  outputs.setup.squashed = {true};
  outputs.put(0, 1 * 7, {0.5, 0.5, 1, 0.5, 0.9, 0, 0.8});
  expect_only(outputs, "dog", 0.72, {24 - 20, 8 - 3, 40, 6});
}

// The logits of the distances 1, 0, 2 and 1.5 to the left, top, right and bottom.
void put_distances(Outputs& outputs, int output, size_t start) {
  for (const int bin : {1, 8 + 0, 16 + 2, 24 + 1, 24 + 2}) outputs.put(output, start + bin, {kSure});
}

TEST(Nanodet, ReadsSeparateOrJoinedOutputs) {
  Outputs separate({"nanodet"}, {{1, 32, 2}, {1, 8, 2}, {1, 32, 32}, {1, 8, 32}});
  separate.put(1, 6 * 2, {0.1, 0.6});
  put_distances(separate, 3, 6 * 32);
  expect_only(separate, "dog", 0.6, {39.5 - 16, 23.5, 48, 24});
  Outputs joined({"nanodet"}, {{1, 42, 34}});
  joined.put(0, 38 * 34, {0.1, 0.6});
  put_distances(joined, 0, 38 * 34 + 2);
  expect_only(joined, "dog", 0.6, {32 - 16, 16, 48, 24});
}

TEST(Ssd, SkipsTheBackground) {
  Outputs outputs({"ssd"}, {{1, 5, 4}, {1, 5, 3}});
  outputs.put(1, 0, {1, 0, 0, 0.1, 0.2, 0.7});
  outputs.put(0, 0, {0, 0, 1, 1, 0.25, 0.25, 0.5, 1});
  expect_only(outputs, "dog", 0.7, {16, 8, 16, 24});
}

TEST(Ssd, DecodesOffsetsFromPriorBoxes) {
  Outputs outputs({.decoder = "ssd", .strides = {32}, .min_sizes = {{8, 16}}}, {{1, 4, 3}, {1, 4, 4}});
  outputs.put(0, 3 * 3, {0, std::log(6.0f), 0});
  outputs.put(1, 3 * 4, {2.5, 0, 0, std::log(0.5f) / 0.2f});
  expect_only(outputs, "cat", 0.75, {52 - 8, 16 - 4, 16, 8});
}

TEST(Yunet, GivesLandmarks) {
  Outputs outputs({"yunet"}, {{1, 8, 1}, {1, 8, 1}, {1, 8, 4}, {1, 8, 10}});
  outputs.setup.labels = {};
  outputs.put(0, 6, {0.9});
  outputs.put(1, 6, {0.4});
  outputs.put(2, 6 * 4, {0.5, 0.5, 0, 0});
  outputs.put(3, 6 * 10, {0.25, 0.25, 0.75, 0.25, 0.5, 0.5, 0.25, 0.75, 0.75, 0.75});
  expect_only(outputs, "face", 0.6, {32, 16, 16, 16});
  EXPECT_EQ(outputs.decode().at(0).landmarks,
            (Landmarks{{{36, 20}, {44, 20}, {40, 24}, {36, 28}, {44, 28}}}));
}

TEST(Decoded, KeepsOverlapsAndSkipsUnusedRows) {
  Outputs outputs({"decoded"}, {{1, 3, 6}});
  outputs.put(0, 0, {1, 2, 11, 22, 0.8, 1, 1, 2, 11, 21, 0.7, 1, 1, 2, 3, 4, 1, -1});
  EXPECT_EQ(outputs.decode().size(), 2);
  outputs.setup.spec.nms_iou = 0.5;
  expect_only(outputs, "dog", 0.8, {1, 2, 10, 20});
  outputs.put(0, 5, {2});
  EXPECT_THAT(outputs.refusal(), HasSubstr("only 2 labels"));
}

TEST(Detector, DropsBoxesThatAreNoNumbers) {
  Outputs outputs({"yolov5"}, {{1, 4, 7}});
  outputs.put(
      0, 0, {NAN, 1, 2, 2, 1, 1, 0, 1, 1, INFINITY, 2, 1, 1, 0, 1, 1, 2, 2, NAN, 1, 0, 1, 1, -2, 2, 1, 1, 0});
  EXPECT_TRUE(outputs.decode().empty());
}

TEST(Detector, SuppressesAsThePlainAlgorithmDoes) {
  std::mt19937 random(1);
  for (const int count : {1, 7, 16, 17, 300}) {
    const bool across = count % 2 == 1;
    Outputs outputs({.decoder = "decoded", .nms_iou = 0.4, .nms_across_classes = across}, {{1, count, 6}});
    std::vector<Label> wanted;
    for (int row = 0; row < count; ++row) {
      const auto whole = [&](int least) { return static_cast<float>(least + random() % 40); };
      const Box box{whole(0), whole(0), whole(3) + 0.25f, whole(3)};
      const int kind = random() % 2;
      const float score = 1 - 1.0f * row / count;
      outputs.put(0, (count - 1 - row) * 6,
                  {box.x, box.y, box.x + box.width, box.y + box.height, score, 1.0f * kind});
      const auto hides = [&](const Label& kept) {
        return (across || kept.class_index == kind) && iou(kept.box.value_or(Box{}), box) > 0.4f;
      };
      if (score >= (kind == 0 ? 0.2f : 0.6f) && std::ranges::none_of(wanted, hides)) {
        wanted.push_back({outputs.setup.labels[kind], kind, score, box});
      }
    }
    EXPECT_EQ(outputs.decode({0.2, {{"dog", 0.6}}}), wanted) << count;
    EXPECT_EQ(outputs.decode({.standard = 0.2, .max_boxes = 1}).size(), 1);
  }
}

TEST(Decoders, ExplainWhatDoesNotFit) {
  EXPECT_THAT(Outputs({"yolox"}, {{1, 42, 85}}).refusal(),
              HasSubstr("2 labels, but the decoder \"yolox\" finds 80"));
  EXPECT_THAT(Outputs({"yolox"}, {{1, 50, 7}}).refusal(), HasSubstr("output.strides"));
  EXPECT_THAT(Outputs({"yolov4"}, {{1, 7, 2, 4}}).refusal(), HasSubstr("output.anchors"));
  EXPECT_THAT(error_of([] { Selection({0.5, {{"dgo", 0.1}}}, {"cat", "dog"}); }), HasSubstr("dog"));
}

TEST(Decoders, RefuseOrSurviveAnyShapes) {
  std::mt19937 random(2);
  const std::array lengths{1, 1, 2, 3, 4, 6, 7, 8, 10, 32, 34, 42};
  int accepted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<engine::Shape> shapes(1 + random() % 2);
    for (auto& shape : shapes) {
      for (int axis = 0, rank = random() % 5; axis < rank; ++axis)
        shape.push_back(axis == 0 ? 1 : lengths[random() % lengths.size()]);
    }
    Outputs outputs({std::string(decoder_kinds()[trial % decoder_kinds().size()].name)}, shapes, 0.9);
    if (outputs.setup.spec.decoder == "yolov4") outputs.setup.spec.anchors.assign(shapes.size(), {{4, 4}});
    if (random() % 2 == 0) outputs.setup.labels.clear();
    try {
      for (const Label& label : outputs.decode()) EXPECT_LE(label.confidence, 1);
      ++accepted;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::ContainsRegex("decoder|labels"));
    }
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace spotter::pipeline
