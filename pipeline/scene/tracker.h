#pragma once

#include <span>
#include <vector>

#include "pipeline/scene/assignment.h"
#include "pipeline/scene/scene_options.h"
#include "pipeline/scene/track.h"

namespace spotter::pipeline {

// Follows objects by the ByteTrack method: confident findings are matched with predicted boxes first, and
// weak ones may then continue a track but never start one.
class Tracker {
 public:
  explicit Tracker(const TrackOptions& options) : options_(options) {}

  // Sets `track` in each of `labels` whose object has appeared. Labels without a box are passed over.
  void update(std::span<Label> labels, std::span<const Label> weak, Size frame, double now_s);
  // Nothing is known of how things moved since the last frame.
  void cut();
  void end_all();
  // Gives no id that `earlier` has given.
  void count_on_from(const Tracker& earlier) { last_id_ = earlier.last_id_; }

  // Those that leave with this frame are still among them.
  std::span<Track> tracks() { return tracks_; }

 private:
  struct Sighting {
    const Label* label;
    Box box;        // in fractions of the frame
    int published;  // its place among the labels; -1 for a weak one
    bool taken = false;
  };
  struct Round;

  void match(const Round& round);
  void take(Track& track, Sighting& sighting);
  void start_tracks();
  void settle(Track& track);
  void forget_those_that_left();

  TrackOptions options_;
  std::vector<Track> tracks_;
  std::int64_t last_id_ = 0;
  double now_s_ = 0;
  double previous_s_ = 0;

  // Kept for their memory.
  std::vector<Sighting> sightings_;
  std::vector<Track*> rows_;
  std::vector<Sighting*> columns_;
  std::vector<float> gains_;
  Assignment assignment_;
};

}  // namespace spotter::pipeline
