#include "pipeline/scene/scene.h"

namespace spotter::pipeline {

Scene::Scene(const SceneOptions& options)
    : tracker_(options.track.value_or(TrackOptions())), places_(options) {}

std::span<Track> Scene::follow(Findings& findings, std::span<const Label> weak, double now_s) {
  now_s_ = now_s;
  tracker_.update(findings.labels, weak, findings.size, now_s);
  return tracker_.tracks();
}

void Scene::report(Findings& findings) {
  for (const Track& track : tracker_.tracks()) {
    if (track.appears) findings.events.push_back({SceneEvent::Kind::appear, track.label});
  }
  places_.update(tracker_.tracks(), now_s_, findings);
  for (const Track& track : tracker_.tracks()) {
    if (!track.leaves || track.id() == 0) continue;
    findings.events.push_back(
        {SceneEvent::Kind::leave, track.label, "", track.last_seen_s - track.first_seen_s});
  }
}

void Scene::finish(Findings& findings) {
  tracker_.end_all();
  report(findings);
}

}  // namespace spotter::pipeline
