#pragma once

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// Passes the messages on to an MQTT broker.
std::unique_ptr<Extension> make_mqtt(Host& host);

// Throws for options that make_mqtt() would refuse. It opens no connection.
void check_mqtt(const Config& config);

}  // namespace spotter::daemon
