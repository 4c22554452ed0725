#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "calibration/options/audit_options.h"
#include "calibration/options/capture_plan.h"
#include "daemon/config/output_options.h"
#include "daemon/config/recalibration_options.h"
#include "daemon/config/shard.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/endpoint/keys.h"
#include "pipeline/path/label_path.h"
#include "pipeline/source/source_options.h"

namespace spotter::daemon {

// A reload leaves a stream alone if this compares equal and its model's files are unchanged.
struct StreamConfig {
  std::string name;  // safe as a file name, in a topic and in a URL
  std::filesystem::path model;
  pipeline::SourceOptions source;
  pipeline::PathOptions path;
  // How long the start is put off while nobody subscribes to the labels. Unset: briefly for a file.
  std::optional<double> wait_for_subscriber_s;
  bool audit = true;
  std::optional<calibration::CapturePlan> capture;
  // A later stage of a cascade is a stream of crops named "STREAM/STAGE", which opens no source.
  bool is_stage = false;
  RecalibrationOptions recalibrate;

  bool operator==(const StreamConfig&) const = default;
};

struct Config {
  std::filesystem::path file;
  std::filesystem::path streams_file;  // empty if `file` lists the streams itself
  Shard shard;

  // These take effect at the start only.
  Places places;
  int workers = 0;  // 0: one for each usable core
  int subscriber_queue = 10'000;
  std::optional<HttpOptions> http;
  std::optional<MqttOptions> mqtt;

  std::optional<CurveOptions> curve;
  double heartbeat_s = 1;
  calibration::AuditOptions audit;
  std::vector<StreamConfig> streams;  // those of the shard
};

// Checks the whole file, other shards' streams included. It opens no model and no source.
Config read_config(const std::filesystem::path& file, Shard shard = {});

// Throws if `next` changes what only a restart can change.
void check_reloadable(const Config& running, const Config& next);

}  // namespace spotter::daemon
