#pragma once

#include <functional>

#include "clients/cpp/spotter/subscriber.h"
#include "common/json/json_file.h"

namespace spotter::clients {

// Sends {"command": NAME, ...} and returns the result. It waits for as long as the daemon shows signs of
// life, and throws its refusal. `on_progress` hears each new line of progress.
Json call_daemon(const Address& address, Json request,
                 const std::function<void(const std::string&)>& on_progress = {});

}  // namespace spotter::clients
