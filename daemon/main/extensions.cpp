#include "daemon/main/extensions.h"

#include "daemon/mqtt/mqtt.h"
#include "daemon/page/page.h"

namespace spotter::daemon {

std::vector<MakeExtension> all_extensions() {
  return {
      // Models

      // Observers

      // Outputs
      make_mqtt,
      make_page,
  };
}

}  // namespace spotter::daemon
