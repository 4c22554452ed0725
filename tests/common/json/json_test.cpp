#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "common/json/object_reader.h"
#include "tests/support/test_files.h"

namespace spotter {
namespace {

using ::testing::AllOf;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::Not;

std::string syntax_error(const std::string& text) {
  return error_of([&] { parse_json(text); });
}

std::string reading_error(const std::string& text, const std::function<void(ObjectReader&)>& read) {
  return error_of([&] { ValueReader(parse_json(text)).object(read); });
}

TEST(ParseJson, TakesWhatEditorsSave) {
  EXPECT_EQ(parse_json("\xEF\xBB\xBF{ // why\r\n \"caf\xC3\xA9\": /* one */ 1\r\n}\r\n"),
            Json({{"café", 1}}));
}

TEST(ParseJson, NamesThePlaceOfAnError) {
  EXPECT_THAT(syntax_error("{\n \"a\": 1,\n}"), HasSubstr("line 3, column 1"));
  EXPECT_THAT(syntax_error(""), HasSubstr("line 1"));
  EXPECT_THAT(syntax_error("{\"a\": \"caf\xE9\"}"), HasSubstr("UTF-8"));
  EXPECT_THAT(syntax_error("{\"a\": 1e999}"), HasSubstr("line 1"));
}

TEST(ParseJson, RefusesAKeyThatIsRepeatedInOneObject) {
  EXPECT_THAT(syntax_error(R"({"a": {"b": 1, "b": 2}})"), HasSubstr("\"b\" appears twice"));
  EXPECT_EQ(parse_json(R"({"b": {"b": 1}, "c": [{"b": 2}, {"b": 3}]})").size(), 2);
}

TEST(ParseJson, QuotesNoSecret) {
  EXPECT_THAT(syntax_error(R"({"password": "hunter2\q"})"), Not(HasSubstr("hunter2")));
}

TEST(ParseJson, RefusesDeepNesting) {
  EXPECT_THAT(syntax_error(std::string(100'000, '[')), HasSubstr("deeper"));
}

TEST(ObjectReader, SuggestsTheKeyThatWasMeant) {
  EXPECT_THAT(reading_error(R"({"treshold": 1})", [](auto& root) { root.number("threshold", 0.5, 0, 1); }),
              AllOf(HasSubstr("unknown key \"treshold\""), HasSubstr("threshold")));
  EXPECT_THAT(reading_error(R"({"sorce": 1})", [](auto& root) { root.require("source"); }),
              HasSubstr("\"sorce\" a misspelling"));
}

TEST(ObjectReader, NamesThePlaceTheWantedAndTheFound) {
  const auto read = [](ObjectReader& root) {
    for (const auto& item : root.require("streams").list()) {
      item.object([](ObjectReader& stream) { stream.number("threshold", 0.5, 0, 1); });
    }
  };
  EXPECT_EQ(reading_error(R"({"streams": [{}, {"threshold": 80}]})", read),
            "streams[1].threshold: expected a number from 0 to 1, found 80");
  EXPECT_THAT(reading_error(R"({"streams": [{"threshold": "0.5"}]})", read), HasSubstr("found \"0.5\""));
}

TEST(ValueReader, TakesWholeNumbersHoweverTheyAreWritten) {
  EXPECT_EQ(ValueReader(parse_json("5.0")).integer(0, 10), 5);
  EXPECT_EQ(ValueReader(parse_json("1e3")).integer(0, 1000), 1000);
  for (const char* text : {"5.5", "true", "-1", "18446744073709551615"}) {
    EXPECT_THAT(error_of([&] { ValueReader(parse_json(text)).integer(0, INT64_MAX); }),
                HasSubstr("whole number"));
  }
}

TEST(ReadObjectFile, FindsFilesFromItsOwnFolder) {
  const testing::TempFolder folder;
  const auto file = folder.write("a b/é.json", R"({"$schema": "x", "model": "../m.onnx", "script": null})");
  read_object_file(file, [&](ObjectReader& root) {
    EXPECT_EQ(root.file("model"), std::filesystem::canonical(folder.path()) / "m.onnx");
    EXPECT_EQ(root.file("script"), "");
  });
  EXPECT_THAT(error_of([&] { read_object_file(file, [](auto&) {}); }), HasSubstr(file.string()));
}

TEST(ShortestDecimal, PrintsAsTheFloatDoes) { EXPECT_EQ(Json(shortest_decimal(0.45f)).dump(), "0.45"); }

}  // namespace
}  // namespace spotter
