#include "pipeline/card/card.h"

#include <gmock/gmock.h>

#include "pipeline/card/label_file.h"
#include "tests/support/test_files.h"

namespace spotter::pipeline {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;

class CardFile : public ::testing::Test {
 protected:
  Card read(const std::string& input, const std::string& output = R"("decoder": "logits")",
            const std::string& more = "") const {
    return read_card(folder_.write("card.json", R"({"onnx": "m.onnx", )" + more + R"("input": {)" + input +
                                                    R"(}, "output": {)" + output + "}}"));
  }

  std::vector<std::string> labels(const std::string& content, const std::string& name = "labels.txt") const {
    return read_label_file(folder_.write(name, content));
  }

  testing::TempFolder folder_;
};

TEST_F(CardFile, NeverGuessesTheChannelOrder) {
  for (const char* input : {"", R"("channels": null)"}) {
    EXPECT_THAT(error_of([&] { read(input); }),
                AllOf(HasSubstr("card.json"), HasSubstr("input.channels is missing")));
  }
  EXPECT_THAT(error_of([&] { read(R"("channels": "RBG")"); }), HasSubstr("RGB"));
}

TEST_F(CardFile, TakesOneMeanOrOneForEachChannel) {
  const InputSpec input = read(R"("channels": "BGR", "mean": [1, 2, 3], "std": 58)").input;
  EXPECT_THAT(input.mean, ElementsAre(1, 2, 3));
  EXPECT_THAT(input.std, ElementsAre(58, 58, 58));
  EXPECT_THAT(error_of([&] { read(R"("channels": "GRAY", "mean": [1, 2, 3])"); }), HasSubstr("input.mean"));
  EXPECT_THAT(error_of([&] { read(R"("channels": "RGB", "std": [1, 0, 1])"); }), HasSubstr("input.std[1]"));
}

TEST_F(CardFile, RefusesAKeyThatItsDecoderWouldIgnore) {
  EXPECT_THAT(error_of([&] { read(R"("channels": "RGB")", R"("decoder": "yolox", "anchors": [[[1, 2]]])"); }),
              HasSubstr("unknown key \"anchors\""));
}

TEST_F(CardFile, PointsFromAModelToInspect) {
  EXPECT_THAT(error_of([&] { read_card(folder_.write("m.onnx", "")); }), HasSubstr("spotter inspect"));
}

TEST_F(CardFile, ReadsBackWhatItWritesElsewhere) {
  folder_.write("names.txt", "cat\ndog\n");
  std::filesystem::create_directory(folder_.path() / "other");
  for (
      const char* output :
      {R"("decoder": "yolov4", "nms_iou": 0.3, "nms_across_classes": true, "anchors": [[[10, 14], [23.5, 27]]],
           "scale_x_y": 1.05, "new_coords": true, "tensors": ["a"])",
       R"("decoder": "ssd", "strides": [8], "min_sizes": [[10, 16]], "variances": [0.2, 0.3])",
       R"("decoder": "ssd", "priors": [[0.5, 0.5, 0.1, 0.2]])",
       R"("decoder": "decoded", "normalized": true)"}) {
    const Card card =
        read(R"("channels": "BGR", "range": 1, "mean": [0.485, 0.456, 0.406], "std": 0.2, "pad": 0,
                              "resize": "letterbox-corner", "width": 64, "height": 32, "layout": "NHWC")",
             output, R"("labels": "names.txt", "precision": "bf16", "reference": "f.json", )");
    write_card(card, folder_.path() / "other/copy.json");
    const Card copy = read_card(folder_.path() / "other/copy.json");
    EXPECT_EQ(copy.input, card.input);
    EXPECT_EQ(copy.output, card.output);
    EXPECT_EQ(std::tie(copy.onnx, copy.reference, copy.labels, copy.precision),
              std::tie(card.onnx, card.reference, card.labels, card.precision));
  }
}

TEST_F(CardFile, LabelsAreTheSameHoweverTheyAreSaved) {
  for (const char* text :
       {"cat\nhot dog\ncafé\n", "\uFEFFcat\r\nhot dog \r\ncafé\r\n\r\n", "cat\rhot dog\rcafé",
        "# pets\n\"cat\"\n'hot dog'\ncafé", "0 cat\n1 hot dog\n2 café", "1: cat\n2: hot dog\n3: café",
        "id;name\n0;cat\n1;\"hot dog\"\n2;café"}) {
    EXPECT_THAT(labels(text), ElementsAre("cat", "hot dog", "café")) << text;
  }
  EXPECT_THAT(labels(R"(["cat", "dog"])", "a.JSON"), ElementsAre("cat", "dog"));
  EXPECT_THAT(labels(R"({"1": "dog", "0": ["n01", "cat"]})", "a.json"), ElementsAre("cat", "dog"));
}

TEST_F(CardFile, ANumberMayBePartOfALabel) {
  EXPECT_THAT(labels("20 km/h\n30 km/h\n"), ElementsAre("20 km/h", "30 km/h"));
  EXPECT_THAT(labels("0\n1\n2\n"), ElementsAre("0", "1", "2"));
  EXPECT_THAT(labels("0 cat\n2 dog\n"), ElementsAre("cat", "1", "dog"));
}

TEST_F(CardFile, RefusesLabelsThatItWouldMisread) {
  EXPECT_THAT(error_of([&] { labels("caf\xE9\n"); }), HasSubstr("UTF-8"));
  EXPECT_THAT(error_of([&] { labels(std::string("c\0a\0t\0", 6)); }), HasSubstr("UTF-8"));
  EXPECT_THAT(error_of([&] { labels("\n\n"); }), HasSubstr("no labels"));
  EXPECT_THAT(error_of([&] { labels(R"({"1": "cat", "2": "dog"})", "a.json"); }), HasSubstr("0 to 1"));
}

TEST(Metadata, GivesUltralyticsNames) {
  EXPECT_THAT(labels_from_metadata({{"names", R"({0: 'cat', 1: "potter's wheel"})"}}),
              ElementsAre("cat", "potter's wheel"));
}

}  // namespace
}  // namespace spotter::pipeline
