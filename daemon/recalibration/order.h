#pragma once

#include <memory>
#include <vector>

#include "common/json/json_file.h"
#include "daemon/extension/extension.h"

// What the daemon asks of the recalibration process, and how that process does it.
namespace spotter::daemon {

struct RecalibrationRequest {
  bool together = false;
  bool dry_run = false;
  bool allow_gaps = false;
  bool automatic = false;
  double max_drop = 0.01;
  int frames = 300;
};

// The streams have the same configured model.
Json make_order(const Host& host, const std::vector<std::shared_ptr<Stream>>& streams,
                const RecalibrationRequest& request);

// The child's main(). It stores an accepted model, and answers with calibration::Recalibration's JSON.
int run_recalibration_process();

}  // namespace spotter::daemon
