#include "daemon/main/extensions.h"

namespace spotter::daemon {

std::vector<MakeExtension> all_extensions() {
  return {
      // Models

      // Observers

      // Outputs
  };
}

}  // namespace spotter::daemon
