// Messages are written straight into a string, since a document tree would cost an allocation for each
// number of each frame.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "common/json/json_file.h"
#include "daemon/wire/messages.h"

namespace spotter::wire {
namespace {

// Writes JSON and puts in the commas. An empty key stands for an item of a list.
class Writer {
 public:
  void open(std::string_view key, char bracket) {
    begin_value(key);
    out_.push_back(bracket);
    first_ = true;
  }

  void close(char bracket) {
    out_.push_back(bracket);
    first_ = false;
  }

  void text(std::string_view key, std::string_view value) {
    begin_value(key);
    quote(value);
  }

  // An object whose keys are the user's names, and which is left out if it has none.
  template <typename Item, typename WriteValue>
  void named(std::string_view key, const std::vector<Item>& items, std::string Item::*name,
             const WriteValue& write_value) {
    if (items.empty()) return;
    open(key, '{');
    for (const Item& item : items) {
      text("", item.*name);
      out_.push_back(':');
      first_ = true;
      write_value(item);
    }
    close('}');
  }

  template <typename Number>
  void number(std::string_view key, Number value) {
    if (!std::isfinite(value)) return raw(key, "null");
    begin_value(key);
    fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), value);
  }

  void raw(std::string_view key, std::string_view json) {
    begin_value(key);
    out_.append(json);
  }

  std::string finish() {
    close('}');
    return fmt::to_string(out_);
  }

 private:
  void quote(std::string_view value) {
    const auto plain = [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; };
    if (std::ranges::all_of(value, plain)) {
      fmt::format_to(fmt::appender(out_), FMT_COMPILE("\"{}\""), value);
    } else {
      out_.append(Json(value).dump(-1, ' ', false, Json::error_handler_t::replace));
    }
  }

  void begin_value(std::string_view key) {
    if (!first_) out_.push_back(',');
    first_ = false;
    if (!key.empty()) fmt::format_to(fmt::appender(out_), FMT_COMPILE("\"{}\":"), key);
  }

  fmt::basic_memory_buffer<char, 4096> out_;
  bool first_ = true;
};

void begin_message(Writer& out, const std::string& run) {
  out.open("", '{');
  out.number("schema", kSchema);
  out.text("run", run);
}

double hundredths(double position) { return std::round(position * 100); }

// The corners are rounded, not the size, so that a box that touches the frame's edge stays inside it.
void write_box(Writer& out, const pipeline::Box& box) {
  const double left = hundredths(box.x);
  const double top = hundredths(box.y);
  out.open("box", '[');
  for (const double value :
       {left, top, hundredths(box.x + box.width) - left, hundredths(box.y + box.height) - top}) {
    out.number("", value / 100);
  }
  out.close(']');
}

void write_landmarks(Writer& out, const pipeline::Landmarks& landmarks) {
  out.open("landmarks", '[');
  for (const pipeline::Point& point : landmarks) {
    out.open("", '[');
    out.number("", hundredths(point.x) / 100);
    out.number("", hundredths(point.y) / 100);
    out.close(']');
  }
  out.close(']');
}

template <typename Finding>
void write_class(Writer& out, const Finding& finding) {
  out.text("label", finding.name);
  out.number("class", finding.class_index);
  out.number("confidence", finding.confidence);
}

void write_label_fields(Writer& out, const Label& label) {
  write_class(out, label);
  if (label.box) write_box(out, *label.box);
  if (label.landmarks) write_landmarks(out, *label.landmarks);
  if (label.best_guess) {
    out.open("best_guess", '{');
    write_class(out, *label.best_guess);
    out.close('}');
  }
  if (label.track != 0) out.number("track", label.track);
  out.named("zones", label.zones, &Label::Stay::zone,
            [&](const Label::Stay& stay) { out.number("", std::round(stay.dwell_s * 1000) / 1000); });
  out.named("stages", label.stages, &Label::Verdict::stage, [&](const Label::Verdict& verdict) {
    out.open("", '{');
    write_class(out, verdict);
    out.text("version", verdict.version);
    out.close('}');
  });
}

void write_model(Writer& out, std::string_view key, const ModelId& model) {
  out.open(key, '{');
  out.text("name", model.name);
  out.text("version", model.version);
  out.text("precision", model.precision);
  out.close('}');
}

}  // namespace

std::string labels_topic(std::string_view stream) { return fmt::format("{}{}/", kLabelsPrefix, stream); }
std::string events_topic(std::string_view stream) { return fmt::format("{}{}/", kEventsPrefix, stream); }

std::string to_json(const LabelMessage& message) {
  Writer out;
  begin_message(out, message.run);
  out.text("stream", message.stream);
  out.number("seq", message.seq);
  out.number("frame", message.frame);
  out.number("pts_ns", message.pts_ns);
  out.text("time", format_time(message.time));
  out.number("width", message.width);
  out.number("height", message.height);
  write_model(out, "model", message.model);
  out.open("labels", '[');
  for (const Label& label : message.labels) {
    out.open("", '{');
    write_label_fields(out, label);
    out.close('}');
  }
  out.close(']');
  out.named("zones", message.zones, &pipeline::ZoneCount::name,
            [&](const auto& zone) { out.number("", zone.count); });
  out.named("lines", message.lines, &pipeline::LineCount::name, [&](const auto& line) {
    out.open("", '{');
    out.number("in", line.inward);
    out.number("out", line.outward);
    out.close('}');
  });
  out.named("stages", message.stages, &pipeline::StageModel::stage,
            [&](const auto& stage) { write_model(out, "", stage.model); });
  return out.finish();
}

std::string to_json(const Label& label) {
  Writer out;
  out.open("", '{');
  write_label_fields(out, label);
  return out.finish();
}

std::string to_json(const EventMessage& message) {
  Writer out;
  begin_message(out, message.run);
  out.text("stream", message.stream);
  out.text("event", message.event);
  out.text("time", format_time(message.time));
  out.text("text", message.text);
  if (message.details.size() > 2) {
    out.raw("", std::string_view(message.details).substr(1, message.details.size() - 2));
  }
  return out.finish();
}

std::string to_json(const Heartbeat& message) {
  Writer out;
  begin_message(out, message.run);
  out.text("event", "heartbeat");
  out.text("time", format_time(message.time));
  out.number("interval_s", message.interval_s);
  out.raw("stopping", message.stopping ? "true" : "false");
  out.open("streams", '[');
  for (const Heartbeat::Stream& stream : message.streams) {
    out.open("", '{');
    out.text("name", stream.name);
    out.text("state", stream.state);
    out.number("messages", stream.messages);
    out.text("audit", stream.audit);
    out.text("audit_reason", stream.audit_reason);
    out.close('}');
  }
  out.close(']');
  return out.finish();
}

std::string new_run_id() { return fmt::format("{:08x}", std::random_device()()); }

std::string format_time(Time time) {
  using namespace std::chrono;
  const auto midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(floor<milliseconds>(time - midnight));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

}  // namespace spotter::wire
