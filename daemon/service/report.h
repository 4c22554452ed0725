#pragma once

#include "daemon/service/meter.h"

// What `status`, the metrics and the heartbeat say about the main job.
namespace spotter::daemon {

Json describe_stream(const Stream& stream, const Rates& rates);
Json describe_load(const Load& load);

void add_stream_metrics(Metrics& metrics, const Stream& stream, const Rates& rates);
void add_process_metrics(Metrics& metrics, const Load& load);

wire::Heartbeat::Stream heartbeat_of(const Stream& stream);

}  // namespace spotter::daemon
