#pragma once

#include "daemon/extension/extension.h"

namespace spotter::daemon {

// The live page, on the HTTP server.
std::unique_ptr<Extension> make_page(Host& host);

}  // namespace spotter::daemon
