#include "pipeline/script/protocol.h"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/json/json_file.h"

namespace spotter::pipeline {
namespace {

struct LabelRecord {
  std::int32_t class_index;
  std::int32_t has_box;
  float confidence;
  Box box;
};
static_assert(sizeof(LabelRecord) == 28);

template <typename... Values>
void put(std::string& body, const Values&... values) {
  (body.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

std::string_view take_bytes(std::string_view& body, size_t count) {
  if (count > body.size()) fail("its answer is cut short");
  return std::exchange(body, body.substr(count)).substr(0, count);
}

template <typename Value>
Value take(std::string_view& body) {
  Value value;
  std::memcpy(&value, take_bytes(body, sizeof value).data(), sizeof value);
  return value;
}

// In the order of engine::DataType. NumPy has no bfloat16, and gets the bits.
const char* numpy_type(engine::DataType type) {
  static constexpr std::array kNames{"f4", "f2", "u2", "f8", "u1", "i1", "u2",
                                     "i2", "u4", "i4", "u8", "i8", "?"};
  return kNames.at(static_cast<size_t>(type));
}

std::string compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json rare_fields(const Label& label) {
  Json fields = Json::object();
  if (label.landmarks) {
    for (const Point& point : *label.landmarks) fields["landmarks"].push_back({point.x, point.y});
  }
  if (const auto& guess = label.best_guess) {
    fields["best_guess"] = {
        {"label", guess->name}, {"class", guess->class_index}, {"confidence", guess->confidence}};
  }
  return fields;
}

void set_rare_fields(const Json& fields, Label& label) {
  if (const auto points = fields.find("landmarks"); points != fields.end()) {
    Landmarks& landmarks = label.landmarks.emplace();
    for (size_t i = 0; i < landmarks.size(); ++i) landmarks[i] = {points->at(i).at(0), points->at(i).at(1)};
  }
  if (const auto guess = fields.find("best_guess"); guess != fields.end()) {
    label.best_guess = Label::Guess{guess->at("label"), guess->at("class"), guess->at("confidence")};
  }
}

}  // namespace

std::string pack_setup(const ScriptModel& model) {
  Json outputs = Json::array();
  for (const engine::TensorType& type : model.outputs) {
    outputs.push_back(Json::array({numpy_type(type.element), type.shape}));
  }
  return compact({{"classes", model.classes}, {"output_names", model.output_names}, {"outputs", outputs}});
}

void pack_frame(const Findings& findings, const Transform& transform, std::string& body) {
  const std::vector<Label>& labels = findings.labels;
  body.clear();
  put(body, findings.stamp.index, findings.stamp.pts_ns, findings.size,
      static_cast<std::uint32_t>(labels.size()));
  for (const Label& label : labels) {
    put(body,
        LabelRecord{label.class_index, label.box.has_value(), label.confidence, label.box.value_or(Box{})});
  }
  Json rare;
  for (size_t i = 0; i < labels.size(); ++i) {
    body.append(labels[i].name, 0, labels[i].name.find('\0')).push_back('\0');
    if (labels[i].landmarks || labels[i].best_guess) rare[std::to_string(i)] = rare_fields(labels[i]);
  }
  const Point origin = transform.to_frame(Point{0, 0});
  fmt::format_to(std::back_inserter(body), R"({{"to_frame":[{},{},{},{}],"labels":{}}})",
                 static_cast<double>(transform.source.width) / transform.target.width,
                 static_cast<double>(transform.source.height) / transform.target.height, origin.x, origin.y,
                 rare.is_null() ? "{}" : compact(rare));
}

void unpack_labels(std::string_view body, std::vector<Label>& labels) {
  const auto count = take<std::uint32_t>(body);
  std::string_view records = take_bytes(body, count * sizeof(LabelRecord));
  labels.resize(count);
  for (Label& label : labels) {
    const auto record = take<LabelRecord>(records);
    label = {std::move(label.name), record.class_index, record.confidence};
    if (record.has_box) label.box = record.box;
    label.name = take_bytes(body, body.find('\0'));
    body.remove_prefix(1);
  }
  if (body == "{}") return;
  try {
    const Json rare = Json::parse(body);
    for (const auto& [index, fields] : rare.items()) set_rare_fields(fields, labels.at(std::stoul(index)));
  } catch (const std::exception& error) {
    fail("its answer cannot be read: {}", error.what());
  }
}

}  // namespace spotter::pipeline
