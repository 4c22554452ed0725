#include "daemon/main/extensions.h"

#include "daemon/audit/audit_loop.h"
#include "daemon/mqtt/mqtt.h"
#include "daemon/page/page.h"

namespace spotter::daemon {

std::vector<MakeExtension> all_extensions() {
  return {
      // Models

      // Observers
      make_audit_loop,

      // Outputs
      make_mqtt,
      make_page,
  };
}

}  // namespace spotter::daemon
