#include "clients/command/message_text/message_text.h"

#include <fmt/format.h>

#include <ctime>

#include "clients/command/output/output.h"
#include "pipeline/scene/caption.h"

namespace spotter::clients {
namespace {

std::string line_of(wire::Time time, std::string_view subject, std::string_view text) {
  using namespace std::chrono;
  const std::time_t whole = system_clock::to_time_t(time);
  std::tm local{};
  ::localtime_r(&whole, &local);
  return printable(fmt::format("{:02}:{:02}:{:02}.{:03}  {}  {}", local.tm_hour, local.tm_min, local.tm_sec,
                               floor<milliseconds>(time.time_since_epoch()).count() % 1000, subject, text));
}

}  // namespace

std::string message_text(const wire::LabelMessage& message) {
  std::string found;
  for (const wire::Label& label : message.labels)
    found += (found.empty() ? "" : ", ") + pipeline::caption_of(label);
  return line_of(message.time, message.stream,
                 fmt::format("frame {}: {}", message.frame, found.empty() ? "nothing" : found));
}

std::string message_text(const wire::EventMessage& message) {
  return line_of(message.time, message.stream, fmt::format("[{}] {}", message.event, message.text));
}

std::string message_text(const wire::Heartbeat& message) {
  std::string states;
  for (const auto& stream : message.streams) {
    states += fmt::format("{}{} {}", states.empty() ? "" : ", ", stream.name, stream.state);
  }
  return line_of(message.time, "heartbeat", message.stopping ? "stopping" : states);
}

}  // namespace spotter::clients
