#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibration/capture/sets.h"
#include "calibration/database/database.h"
#include "calibration/metrics/prediction.h"
#include "common/json/object_reader.h"
#include "pipeline/path/workspace.h"

namespace spotter::calibration {

// By name, so that it outlasts a change of model. The box is in pixels of the upright frame.
struct StoredLabel {
  std::string name;
  float confidence = 1;
  Box box;
  bool crowd = false;

  bool operator==(const StoredLabel&) const = default;
};

Json stored_labels_json(const std::vector<StoredLabel>& labels);
std::vector<StoredLabel> read_stored_labels(const ValueReader& list);

// All about a captured frame but its pixels.
struct CapturedFrame {
  std::filesystem::path folder;  // its stream's
  std::int64_t id = 0;           // never used again
  pipeline::FrameStamp stamp;    // without the epoch
  CaptureSet set = CaptureSet::calibration;
  int band = 0;  // of brightness; see kBandNames
  std::string trigger;
  std::string model_version;
  std::string fitting;  // see fitting_of()
  pipeline::Transform transform;
  std::vector<StoredLabel> predictions;
  std::optional<std::vector<StoredLabel>> corrections;
  std::string signature;  // a tiny picture, to tell frames apart; frames() leaves it out
};

// How a network makes its input from a frame. A stored input can be replayed where this is the same.
std::string fitting_of(const pipeline::Network& network);

// The captured frames of one stream, in its folder under state_dir. Other processes may read it while the
// daemon writes.
class CaptureStore {
 public:
  static bool exists(const std::filesystem::path& folder);
  explicit CaptureStore(const std::filesystem::path& folder);

  // In the order of capture.
  std::vector<CapturedFrame> frames();
  std::map<std::int64_t, std::string> signatures();
  // Both give nothing if the frame has been evicted. The picture is an upright JPEG file in true colours.
  std::optional<pipeline::ServedInput> input(const CapturedFrame& frame);
  std::optional<std::string> picture(std::int64_t id);

  struct Group {
    CaptureSet set = CaptureSet::calibration;
    int band = 0;
    std::int64_t frames = 0;
    std::int64_t corrected = 0;
    std::int64_t bytes = 0;
  };
  std::vector<Group> groups();

  struct Addition {
    std::int64_t id = 0;
    std::vector<std::int64_t> evicted;
  };
  // Makes room, stores the frame and replaces the note, all or nothing. Room comes from the oldest frames of
  // the fullest band and set, so that the day does not push out the night. Corrected frames stay.
  Addition add(const CapturedFrame& frame, const pipeline::AnyPicture& input, std::string_view jpeg,
               std::int64_t quota_bytes, const std::string& note);
  // By id. Gives the number of those frames that were still there.
  size_t correct(const std::map<std::int64_t, std::vector<StoredLabel>>& corrections);
  // Removes every frame, corrected ones too.
  void clear();

  // What the recorder must remember across a restart. Empty at first.
  std::string note();
  void set_note(const std::string& note);

 private:
  std::int64_t evict_one(std::vector<Group>& groups);

  Database database_;
};

}  // namespace spotter::calibration
