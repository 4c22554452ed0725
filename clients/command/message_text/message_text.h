#pragma once

#include <string>

#include "daemon/wire/messages.h"

namespace spotter::clients {

// A message as one line for people, without a line end.
std::string message_text(const wire::LabelMessage& message);
std::string message_text(const wire::EventMessage& message);
std::string message_text(const wire::Heartbeat& message);

}  // namespace spotter::clients
