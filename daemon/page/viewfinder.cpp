#include "daemon/page/viewfinder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "calibration/images/image.h"
#include "daemon/wire/findings.h"
#include "pipeline/input/resampler.h"

namespace spotter::daemon {
namespace {

constexpr std::chrono::seconds kWatchedFor{2};
constexpr int kJpegQuality = 80;

Json outlines_of(const pipeline::SceneOptions& scene, pipeline::Size size) {
  Json outlines = Json::array();
  const auto add = [&](const char* kind, const std::string& name, const pipeline::Outline& outline) {
    Json points = Json::array();
    for (const auto [x, y] : outline.in_pixels(size)) points.push_back({x, y});
    outlines.push_back({{"kind", kind}, {"name", name}, {"points", points}});
  };
  for (const pipeline::Outline& mask : scene.masks) add("mask", "", mask);
  for (const pipeline::Zone& zone : scene.zones) add("zone", zone.name, zone.outline);
  for (const pipeline::Line& line : scene.lines) add("line", line.name, line.outline);
  return outlines;
}

std::string jpeg_of(const pipeline::Frame& frame, int side) {
  const pipeline::Size size = frame.format.upright();
  const double scale = std::min(1.0, 1.0 * side / std::max(size.width, size.height));
  const auto scaled = [&](int length) { return std::max<int>(1, std::lround(length * scale)); };
  return calibration::encode_jpeg(pipeline::to_rgb(frame, {scaled(size.width), scaled(size.height)}),
                                  kJpegQuality);
}

}  // namespace

void Viewfinder::observe(const ServedFrame& served) {
  if (!watched_) return;
  auto snapshot = std::make_shared<const Snapshot>(Snapshot{served.frame, served.findings, served.seq});
  const std::lock_guard lock(mutex_);
  latest_.swap(snapshot);
}

std::shared_ptr<const Snapshot> Viewfinder::look() {
  looked_at_ = std::chrono::steady_clock::now();
  watched_ = true;
  const std::lock_guard lock(mutex_);
  return latest_;
}

// The decoder wants its buffer back.
void Viewfinder::let_go_if_unwatched() {
  if (std::chrono::steady_clock::now() - looked_at_ < kWatchedFor) return;
  watched_ = false;
  const std::lock_guard lock(mutex_);
  latest_.reset();
}

std::string encode_snapshot(const Snapshot& snapshot, const pipeline::SceneOptions& scene, int side) {
  wire::LabelMessage message{.seq = snapshot.seq};
  wire::fill(message, snapshot.findings);
  return fmt::format("{{\"message\":{},\"outlines\":{}}}\n{}", wire::to_json(message),
                     outlines_of(scene, snapshot.findings.size).dump(), jpeg_of(snapshot.frame, side));
}

}  // namespace spotter::daemon
