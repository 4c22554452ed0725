#pragma once

#include <string>

#include "daemon/wire/messages.h"

namespace spotter::daemon {

// Where a stream's messages go. Any thread may call it, and it never waits for a reader.
class Outlet {
 public:
  virtual ~Outlet() = default;

  virtual const std::string& run() const = 0;
  virtual void publish(const wire::LabelMessage& message) = 0;
  virtual void publish(const wire::EventMessage& message) = 0;
};

}  // namespace spotter::daemon
