#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/json/json_file.h"
#include "daemon/wire/messages.h"

namespace spotter::wire {
namespace {

Time read_time(const std::string& text) {
  std::tm parts{};
  int milliseconds = 0;
  const char* fraction = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  // Nanoseconds since 1970 in 64 bits reach from 1677 to 2262.
  const bool in_range = parts.tm_year >= 0 && parts.tm_year + 1900 < 2262;
  if (fraction == nullptr || !in_range || std::sscanf(fraction, ".%3dZ", &milliseconds) != 1) {
    fail("not a Spotter message: \"{:.40}\" is not a time", text);
  }
  return std::chrono::system_clock::from_time_t(::timegm(&parts)) + std::chrono::milliseconds(milliseconds);
}

// The library would cast any other number, whatever its size.
const Json& whole(const Json& number) {
  if (!number.is_number_integer()) fail("not a Spotter message: a count is not a whole number");
  return number;
}

template <typename Finding>
Finding read_class(const Json& item) {
  return {
      .name = item.at("label"), .class_index = whole(item.at("class")), .confidence = item.at("confidence")};
}

// The members of an object that may be absent.
const Json::object_t& members(const Json& parent, const char* key) {
  static const Json::object_t kNone;
  return parent.contains(key) ? parent.at(key).get_ref<const Json::object_t&>() : kNone;
}

Label read_label(const Json& item) {
  auto label = read_class<Label>(item);
  if (const auto box = item.find("box"); box != item.end()) {
    label.box = pipeline::Box{box->at(0), box->at(1), box->at(2), box->at(3)};
  }
  if (const auto points = item.find("landmarks"); points != item.end()) {
    pipeline::Landmarks& landmarks = label.landmarks.emplace();
    for (size_t i = 0; i < landmarks.size(); ++i) landmarks[i] = {points->at(i).at(0), points->at(i).at(1)};
  }
  if (item.contains("best_guess")) label.best_guess = read_class<Label::Guess>(item.at("best_guess"));
  if (item.contains("track")) label.track = whole(item.at("track"));
  for (const auto& [zone, dwell_s] : members(item, "zones")) label.zones.push_back({zone, dwell_s});
  for (const auto& [stage, verdict] : members(item, "stages")) {
    label.stages.push_back(read_class<Label::Verdict>(verdict));
    label.stages.back().stage = stage;
    label.stages.back().version = verdict.at("version");
  }
  return label;
}

ModelId read_model(const Json& model) {
  return {.name = model.at("name"), .version = model.at("version"), .precision = model.at("precision")};
}

LabelMessage read_labels(const Json& document) {
  LabelMessage message{.run = document.at("run"),
                       .stream = document.at("stream"),
                       .seq = whole(document.at("seq")),
                       .frame = whole(document.at("frame")),
                       .pts_ns = whole(document.at("pts_ns")),
                       .time = read_time(document.at("time")),
                       .width = whole(document.at("width")),
                       .height = whole(document.at("height")),
                       .model = read_model(document.at("model"))};
  for (const Json& item : document.at("labels")) message.labels.push_back(read_label(item));
  for (const auto& [zone, count] : members(document, "zones")) message.zones.push_back({zone, whole(count)});
  for (const auto& [line, count] : members(document, "lines")) {
    message.lines.push_back({line, whole(count.at("in")), whole(count.at("out"))});
  }
  for (const auto& [stage, model] : members(document, "stages"))
    message.stages.push_back({stage, read_model(model)});
  return message;
}

EventMessage read_event(Json document) {
  EventMessage message{.run = document.at("run"),
                       .stream = document.at("stream"),
                       .event = document.at("event"),
                       .time = read_time(document.at("time")),
                       .text = document.at("text")};
  for (const char* key : {"schema", "run", "stream", "event", "time", "text"}) document.erase(key);
  message.details = document.dump();
  return message;
}

Heartbeat read_heartbeat(const Json& document) {
  Heartbeat message{.run = document.at("run"),
                    .time = read_time(document.at("time")),
                    .interval_s = document.at("interval_s"),
                    .stopping = document.at("stopping")};
  for (const Json& stream : document.at("streams")) {
    message.streams.push_back({.name = stream.at("name"),
                               .state = stream.at("state"),
                               .messages = whole(stream.at("messages")),
                               .audit = stream.at("audit"),
                               .audit_reason = stream.at("audit_reason")});
  }
  return message;
}

}  // namespace

Message parse_message(std::string_view json) {
  try {
    Json document = Json::parse(json);
    if (const int schema = whole(document.at("schema")); schema != kSchema) {
      fail("the message has schema {} and this client reads schema {}; update the client", schema, kSchema);
    }
    if (!document.contains("event")) return read_labels(document);
    if (document.at("event") == "heartbeat") return read_heartbeat(document);
    return read_event(std::move(document));
  } catch (const Json::exception& error) {
    fail("not a Spotter message: {:.200}", error.what());
  }
}

}  // namespace spotter::wire
