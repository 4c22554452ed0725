#include "pipeline/scene/places.h"

#include <algorithm>
#include <cmath>

#include "pipeline/scene/stream_clock.h"

namespace spotter::pipeline {
namespace {

// An object that is nearer to a line than this share of its shorter side is on neither side yet, so that a
// box that trembles there crosses nothing.
constexpr float kLineMargin = 0.15f;

}  // namespace

Places::Places(const SceneOptions& options)
    : zones_(options.zones), lines_(options.lines), anchor_(options.anchor) {
  for (const Line& line : lines_) crossings_.push_back({line.name});
}

void Places::update(std::span<Track> tracks, double now_s, Findings& findings) {
  if (frame_ != findings.size) {
    frame_ = findings.size;
    polygons_.clear();
    line_ends_.clear();
    for (const Zone& zone : zones_) polygons_.push_back(zone.outline.in_pixels(frame_));
    for (const Line& line : lines_) line_ends_.push_back(line.outline.in_pixels(frame_));
  }
  findings.zones.resize(zones_.size());
  for (size_t i = 0; i < zones_.size(); ++i) {
    findings.zones[i].name = zones_[i].name;
    findings.zones[i].count = 0;
  }
  for (Track& track : tracks) {
    track.zones.resize(zones_.size());
    track.lines.resize(lines_.size());
    for (size_t i = 0; i < lines_.size(); ++i) watch_line(i, track, findings);
    for (size_t i = 0; i < zones_.size(); ++i) watch_zone(i, track, now_s, findings);
  }
  findings.lines = crossings_;
}

void Places::watch_zone(size_t index, Track& track, double now_s, Findings& findings) const {
  const Zone& zone = zones_[index];
  Track::InZone& state = track.zones[index];
  const auto announce = [&](SceneEvent::Kind kind, double until_s) {
    findings.events.push_back({kind, track.label, zone.name, until_s - state.entered_s});
  };
  if (track.leaves) {
    if (state.inside) announce(SceneEvent::Kind::exit, state.otherwise_s.value_or(track.last_seen_s));
    return;
  }
  if (track.seen) {
    const bool inside = (state.inside || is_among(track.label.name, zone.classes)) &&
                        contains(polygons_[index], anchor_of(track.box, anchor_, frame_));
    const double since_s = state.otherwise_s.value_or(now_s);
    state.otherwise_s = inside == state.inside ? std::nullopt : std::optional(since_s);
    if (state.otherwise_s && track.id() != 0 && has_lasted(now_s - since_s, zone.hold_s)) {
      if (!inside) announce(SceneEvent::Kind::exit, since_s);
      state = {.inside = inside, .entered_s = since_s};
      if (inside) announce(SceneEvent::Kind::enter, since_s);
    }
    if (inside && state.inside && zone.dwell_s > 0 && !state.dwelt &&
        has_lasted(now_s - state.entered_s, zone.dwell_s)) {
      state.dwelt = true;
      announce(SceneEvent::Kind::dwell, now_s);
    }
  }
  if (!state.inside) return;
  ++findings.zones[index].count;
  if (track.published >= 0)
    findings.labels[track.published].zones.push_back({zone.name, now_s - state.entered_s});
}

void Places::watch_line(size_t index, Track& track, Findings& findings) {
  Track::BesideLine& before = track.lines[index];
  // Until it appears an object keeps its first side, and so an early crossing is counted then.
  if (!track.seen || (track.id() == 0 && before.side != 0)) return;
  const Point from = line_ends_[index][0];
  const Point to = line_ends_[index][1];
  const Point point = anchor_of(track.box, anchor_, frame_);
  const float distance = signed_distance(from, to, point);
  if (std::abs(distance) <= kLineMargin * std::min(track.box.width, track.box.height)) return;

  const int side = distance > 0 ? 1 : -1;
  const Point origin{before.point.x * frame_.width, before.point.y * frame_.height};
  const bool crossed =
      before.side == -side && signed_distance(origin, point, from) * signed_distance(origin, point, to) <= 0;
  before = {side, {point.x / frame_.width, point.y / frame_.height}};
  if (!crossed || !is_among(track.label.name, lines_[index].classes)) return;
  ++(side > 0 ? crossings_[index].inward : crossings_[index].outward);
  findings.events.push_back({SceneEvent::Kind::cross, track.label, lines_[index].name, 0, side > 0});
}

}  // namespace spotter::pipeline
