#include "pipeline/scene/tracker.h"

#include <algorithm>
#include <utility>

#include "pipeline/decode/overlap.h"
#include "pipeline/scene/stream_clock.h"

namespace spotter::pipeline {
namespace {

// A detector wavers between car and truck, and may report both at once. Boxes of two classes that overlap
// this much are one object.
constexpr float kSameObjectIou = 0.7f;
// The most confident of a frame. Matching takes the square of their number.
constexpr size_t kMostSightings = 1000;

Box grown(const Box& box, float share) {
  return {box.x - share * box.width, box.y - share * box.height, (1 + 2 * share) * box.width,
          (1 + 2 * share) * box.height};
}

}  // namespace

struct Tracker::Round {
  enum class Tracks { appeared, not_appeared, all, seen_last_frame };

  Tracks tracks;
  bool weak;
  float least_iou;
  float growth = 0;  // of both boxes, on each side
};

void Tracker::update(std::span<Label> labels, std::span<const Label> weak, Size frame, double now_s) {
  previous_s_ = std::exchange(now_s_, now_s);
  forget_those_that_left();
  for (Track& track : tracks_) {
    if (!track.seen) track.motion.hold_size();
    track.motion.predict(now_s_ - previous_s_);
    track.seen = false;
  }
  sightings_.clear();
  const auto add = [&](const Label& label, int published) {
    if (!label.box || sightings_.size() == kMostSightings) return;
    const Box& box = *label.box;
    const Box relative{box.x / frame.width, box.y / frame.height, box.width / frame.width,
                       box.height / frame.height};
    sightings_.push_back({&label, relative, published});
  };
  for (int i = 0; i < std::ssize(labels); ++i) add(labels[i], i);
  for (const Label& label : weak) add(label, -1);

  match({Round::Tracks::appeared, false, 0.2f});
  match({Round::Tracks::not_appeared, false, 0.3f});
  match({Round::Tracks::all, true, 0.5f});
  // At a few frames a second, an object moves by its own size before its speed is known.
  match({Round::Tracks::seen_last_frame, false, 0.1f, 0.5f});
  start_tracks();

  for (Track& track : tracks_) {
    settle(track);
    if (track.published >= 0) labels[track.published].track = track.id();
  }
}

void Tracker::match(const Round& round) {
  const auto takes_part = [&](const Track& track) {
    if (round.tracks == Round::Tracks::seen_last_frame) return track.last_seen_s == previous_s_;
    return round.tracks == Round::Tracks::all ||
           (track.id() != 0) == (round.tracks == Round::Tracks::appeared);
  };
  rows_.clear();
  for (Track& track : tracks_) {
    if (!track.seen && takes_part(track)) rows_.push_back(&track);
  }
  columns_.clear();
  for (Sighting& sighting : sightings_) {
    if (!sighting.taken && (sighting.published < 0) == round.weak) columns_.push_back(&sighting);
  }
  gains_.clear();
  for (const Track* track : rows_) {
    const Box expected = grown(track->motion.box(), round.growth);
    for (const Sighting* sighting : columns_) {
      const float overlap = iou(expected, grown(sighting->box, round.growth));
      const bool same_class = sighting->label->class_index == track->label.class_index;
      const bool allowed = overlap >= (same_class ? round.least_iou : kSameObjectIou);
      gains_.push_back(!allowed ? 0 : same_class ? overlap : overlap / 2);
    }
  }
  const auto row_of =
      assignment_.solve(gains_, static_cast<int>(rows_.size()), static_cast<int>(columns_.size()));
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (row_of[column] == Assignment::kNone) continue;
    Track& track = *rows_[row_of[column]];
    track.motion.correct(columns_[column]->box);
    take(track, *columns_[column]);
  }
}

void Tracker::take(Track& track, Sighting& sighting) {
  sighting.taken = track.seen = true;
  track.last_seen_s = now_s_;
  track.box = sighting.label->box.value_or(track.box);
  track.published = sighting.published;
  if (sighting.published < 0) return;
  const std::int64_t id = track.id();
  track.label = *sighting.label;
  track.label.track = id;
}

void Tracker::start_tracks() {
  for (Sighting& sighting : sightings_) {
    if (sighting.taken || sighting.published < 0) continue;
    const auto is_its_double = [&](const Sighting& other) {
      return other.taken && iou(other.box, sighting.box) >= kSameObjectIou;
    };
    if (std::ranges::any_of(sightings_, is_its_double)) continue;
    tracks_.push_back({.motion = BoxMotion(sighting.box), .first_seen_s = now_s_});
    take(tracks_.back(), sighting);
  }
}

void Tracker::settle(Track& track) {
  if (!track.seen) {
    // What has not appeared yet may be a false finding, and is given less time.
    const double patience_s =
        track.id() != 0 ? options_.leave_s : std::min(options_.leave_s, options_.appear_s);
    track.leaves = has_lasted(now_s_ - track.last_seen_s, patience_s);
  } else if (track.id() == 0 && track.published >= 0 &&
             has_lasted(now_s_ - track.first_seen_s, options_.appear_s)) {
    track.label.track = ++last_id_;
    track.appears = true;
  }
}

void Tracker::forget_those_that_left() {
  std::erase_if(tracks_, [](const Track& track) { return track.leaves; });
  for (Track& track : tracks_) {
    track.published = -1;
    track.appears = false;
  }
}

void Tracker::cut() {
  for (Track& track : tracks_) track.motion.stand_still();
}

void Tracker::end_all() {
  forget_those_that_left();
  for (Track& track : tracks_) {
    track.seen = false;
    track.leaves = true;
  }
}

}  // namespace spotter::pipeline
