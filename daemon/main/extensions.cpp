#include "daemon/main/extensions.h"

#include "daemon/audit/audit_loop.h"
#include "daemon/mqtt/mqtt.h"
#include "daemon/page/page.h"
#include "daemon/recalibration/extension.h"

namespace spotter::daemon {

std::vector<MakeExtension> all_extensions() {
  return {
      // Models
      make_recalibration,

      // Observers
      make_audit_loop,

      // Outputs
      make_mqtt,
      make_page,
  };
}

}  // namespace spotter::daemon
