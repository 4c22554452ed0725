#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pipeline/decode/label.h"
#include "pipeline/scene/summary.h"

// What Spotter publishes. docs/messages.md and schemas/message.schema.json describe the JSON.
namespace spotter::wire {

// Grows only when a reader of the older form would misunderstand a message. New keys leave it as it is.
inline constexpr int kSchema = 1;

using Time = std::chrono::system_clock::time_point;
using pipeline::Label;
using pipeline::ModelId;

// What was found in one frame, which may be nothing.
struct LabelMessage {
  std::string run;  // changes when the publisher restarts
  std::string stream;
  std::int64_t seq = 0;    // counts the stream's label messages from 0, without gaps
  std::int64_t frame = 0;  // counts decoded frames from 0, dropped ones included
  std::int64_t pts_ns = 0;
  Time time;
  int width = 0;
  int height = 0;
  ModelId model;
  std::vector<Label> labels;
  std::vector<pipeline::ZoneCount> zones;
  std::vector<pipeline::LineCount> lines;
  std::vector<pipeline::StageModel> stages;

  // Whether there is a label other than a classifier's fallback.
  bool found() const { return !labels.empty() && !labels.front().best_guess; }
  bool operator==(const LabelMessage&) const = default;
};

// Any other news of a stream.
struct EventMessage {
  std::string run;
  std::string stream;
  std::string event;  // such as "up", "down" or "end"
  Time time;
  std::string text;            // a sentence for people; may be empty
  std::string details = "{}";  // a JSON object. On the wire its keys stand beside the others.

  bool operator==(const EventMessage&) const = default;
};

struct Heartbeat {
  struct Stream {
    std::string name;
    std::string state;          // "waiting", "connecting", "running", "down", "ended" or "failed"
    std::int64_t messages = 0;  // label messages so far, and so the next one's `seq`
    std::string audit = "unaudited";
    std::string audit_reason;

    bool operator==(const Stream&) const = default;
  };

  std::string run;
  Time time;
  double interval_s = 0;  // until the next one
  bool stopping = false;  // set in the last one before an orderly exit
  std::vector<Stream> streams;

  bool operator==(const Heartbeat&) const = default;
};

using Message = std::variant<LabelMessage, EventMessage, Heartbeat>;

// A topic ends in a slash, so that a subscription to "gate" does not match "gate2".
inline constexpr std::string_view kLabelsPrefix = "labels/";
inline constexpr std::string_view kEventsPrefix = "events/";
inline constexpr std::string_view kHeartbeatTopic = "heartbeat/";
std::string labels_topic(std::string_view stream);
std::string events_topic(std::string_view stream);

// One line of JSON, without a line end. Times keep milliseconds, and positions hundredths of a pixel.
std::string to_json(const LabelMessage& message);
std::string to_json(const EventMessage& message);
std::string to_json(const Heartbeat& message);
std::string to_json(const Label& label);

// Ignores keys that it does not know. Throws spotter::Error for anything else that is not a message.
Message parse_message(std::string_view json);

// A fresh value for `run`.
std::string new_run_id();

// Such as "2027-01-04T10:00:04.300Z".
std::string format_time(Time time);

}  // namespace spotter::wire
