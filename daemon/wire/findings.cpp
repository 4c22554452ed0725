#include "daemon/wire/findings.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/json/json_file.h"

namespace spotter::wire {
namespace {

using Kind = pipeline::SceneEvent::Kind;

std::string sentence(const pipeline::SceneEvent& event) {
  const std::string object = fmt::format("{} #{}", event.label.name, event.label.track);
  switch (event.kind) {
    case Kind::appear:
      return object + " appears";
    case Kind::leave:
      return fmt::format("{} leaves after {:.1f} s", object, event.duration_s);
    case Kind::enter:
      return fmt::format("{} enters {}", object, event.place);
    case Kind::exit:
      return fmt::format("{} exits {} after {:.1f} s", object, event.place, event.duration_s);
    case Kind::dwell:
      return fmt::format("{} has been in {} for {:.1f} s", object, event.place, event.duration_s);
    case Kind::cross:
      return fmt::format("{} crosses {}, {}", object, event.place, event.inward ? "in" : "out");
    case Kind::change:
      break;
  }
  return event.label.name.empty() ? "no label any more" : "now " + event.label.name;
}

}  // namespace

void fill(LabelMessage& message, const pipeline::Findings& findings) {
  message.frame = findings.stamp.index;
  message.pts_ns = findings.stamp.pts_ns;
  message.time = findings.stamp.time;
  message.width = findings.size.width;
  message.height = findings.size.height;
  message.labels = findings.labels;
  message.zones = findings.zones;
  message.lines = findings.lines;
  message.stages = findings.stages;
}

EventMessage to_message(const pipeline::SceneEvent& event, const LabelMessage& frame) {
  Json details = {{"frame", frame.frame}, {"pts_ns", frame.pts_ns}};
  if (!event.label.name.empty()) details.update(Json::parse(to_json(event.label)));
  if (!event.place.empty()) details[event.kind == Kind::cross ? "line" : "zone"] = event.place;
  if (event.kind == Kind::cross) details["direction"] = event.inward ? "in" : "out";
  if (!event.previous.empty()) details["previous"] = event.previous;
  if (event.kind == Kind::leave || event.kind == Kind::exit || event.kind == Kind::dwell ||
      !event.previous.empty()) {
    details["duration_s"] = std::round(event.duration_s * 1000) / 1000;
  }
  return {.run = frame.run,
          .stream = frame.stream,
          .event = std::string(event.name()),
          .time = frame.time,
          .text = sentence(event),
          .details = details.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

}  // namespace spotter::wire
