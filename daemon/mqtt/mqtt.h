#pragma once

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// Passes the messages on to an MQTT broker.
std::unique_ptr<Extension> make_mqtt(Host& host);

}  // namespace spotter::daemon
