#include "calibration/capture/stream_capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "calibration/images/image.h"
#include "calibration/sampling/light.h"

namespace spotter::calibration {
namespace {

constexpr pipeline::Size kSignatureSize{24, 24};
// In levels of a signature. One cell is enough to differ, so that a small thing that moves counts.
constexpr int kDuplicateDifference = 5;
constexpr double kNovelMeanDifference = 12;
constexpr float kNearThreshold = 0.05f;
constexpr int kPictureQuality = 90;

std::string signature_of(const pipeline::ServedInput& input) {
  const pipeline::RgbPicture picture = pipeline::to_rgb(frame_of_input(input), kSignatureSize);
  return {picture.bytes().begin(), picture.bytes().end()};
}

struct Likeness {
  bool duplicate = false;
  bool novel = true;
};

Likeness likeness_of(const std::string& signature, const std::map<std::int64_t, std::string>& stored) {
  constexpr size_t kBytes = 3 * kSignatureSize.width * kSignatureSize.height;
  Likeness likeness;
  for (const auto& [id, other] : stored) {
    if (other.size() != kBytes) continue;
    int largest = 0;
    int sum = 0;
    for (size_t i = 0; i < kBytes; ++i) {
      const int difference =
          std::abs(static_cast<std::uint8_t>(signature[i]) - static_cast<std::uint8_t>(other[i]));
      largest = std::max(largest, difference);
      sum += difference;
    }
    if (largest <= kDuplicateDifference) return {true, false};
    likeness.novel &= sum > kNovelMeanDifference * kBytes;
  }
  return likeness;
}

std::vector<StoredLabel> predictions_of(const Sighting& sighting) {
  std::vector<StoredLabel> labels;
  for (const auto& [class_index, score, box] :
       reported(sighting.network->task(), sighting.findings, sighting.selection)) {
    labels.push_back({sighting.network->classes()[class_index], score, box});
  }
  return labels;
}

Json optional_plan_json(const std::optional<CapturePlan>& plan) {
  return plan ? capture_plan_json(*plan) : Json();
}

std::optional<CapturePlan> optional_plan(const Json& value) {
  std::optional<CapturePlan> plan;
  if (!value.is_null())
    ValueReader(value).object([&](ObjectReader& object) { plan = read_capture_plan(object); });
  return plan;
}

}  // namespace

Time CaptureStatus::deadline() const {
  return started + std::chrono::milliseconds(plan ? std::llround(1000 * plan->duration_s) : 0);
}

std::string StreamCapture::note_for(const CaptureStatus& status) const {
  return Json{{"configured", optional_plan_json(configured_)},
              {"plan", optional_plan_json(status.plan)},
              {"started_ms", to_milliseconds(status.started)},
              {"active", status.active},
              {"complete", status.complete},
              {"outcome", status.outcome},
              {"frames", status.frames},
              {"duplicates", status.duplicates}}
      .dump();
}

void StreamCapture::resume(const std::optional<CapturePlan>& configured) {
  if (const std::string text = CaptureStore::exists(folder_) ? CaptureStore(folder_).note() : "";
      !text.empty()) {
    const Json note = Json::parse(text);
    configured_ = optional_plan(note.at("configured"));
    status_ = {optional_plan(note.at("plan")),
               Time(std::chrono::milliseconds(note.at("started_ms").get<std::int64_t>())),
               note.at("active"),
               note.at("complete"),
               note.at("outcome"),
               note.at("frames"),
               note.at("duplicates")};
  }
  if (const auto former = std::exchange(configured_, configured); former != configured) {
    if (configured) return start(*configured);
    if (status_.plan == former) end(false, "it is no longer configured");
    CaptureStore(folder_).set_note(note_for(status_));
  }
  if (status_.active) signatures_ = CaptureStore(folder_).signatures();
  end_if_due();
}

void StreamCapture::start(const CapturePlan& plan) {
  const CaptureStatus fresh{plan, Time::clock::now(), true};
  CaptureStore store(folder_);
  signatures_ = store.signatures();
  store.set_note(note_for(fresh));
  status_ = fresh;
  fired_s_.clear();
  barren_since_epoch_.reset();
  announce_(
      "capture_started", false,
      fmt::format("capturing {}frames for up to {} s, within {} MB",
                  plan.frames > 0 ? fmt::format("{} ", plan.frames) : "", plan.duration_s, plan.quota_mb));
}

void StreamCapture::end(bool complete, const std::string& outcome) {
  if (!status_.active) return;
  status_.active = false;
  status_.complete = complete;
  status_.outcome = outcome;
  signatures_.clear();
  announce_("capture_ended", false, fmt::format("captured {} frames; {}", status_.frames, outcome));
  CaptureStore(folder_).set_note(note_for(status_));
}

void StreamCapture::end_if_due() {
  if (!status_.plan) return;
  const std::int64_t wanted = status_.plan->frames;
  if (wanted > 0 && status_.frames >= wanted) end(true, "it has all its frames");
  if (Time::clock::now() >= status_.deadline()) end(wanted == 0, "its time is up");
}

void StreamCapture::clear() {
  if (CaptureStore::exists(folder_)) CaptureStore(folder_).clear();
  signatures_.clear();
}

void StreamCapture::consider(const Sighting& sighting, double played_s, bool disagrees) {
  const auto set = set_of(sighting.input.stamp, sighting.from_file);
  if (!status_.active || !status_.plan || !set || Time::clock::now() >= status_.deadline()) return;
  const CapturePlan plan = *status_.plan;
  std::string signature = signature_of(sighting.input);
  const Likeness likeness = likeness_of(signature, signatures_);
  const auto trigger = trigger_for(sighting, plan, played_s, disagrees, likeness.novel);
  if (!trigger) return;
  if (likeness.duplicate) return count_duplicate(sighting);
  fired_s_[*trigger] = played_s;
  barren_since_epoch_.reset();
  try {
    store(sighting,
          {.set = *set, .trigger = std::string(to_string(*trigger)), .signature = std::move(signature)},
          plan);
  } catch (const std::exception& error) {
    if (std::exchange(status_.error, error.what()).empty()) announce_("capture_failed", true, status_.error);
  }
  end_if_due();
}

std::optional<Trigger> StreamCapture::trigger_for(const Sighting& sighting, const CapturePlan& plan,
                                                  double played_s, bool disagrees, bool novel) const {
  const bool near = std::ranges::any_of(sighting.findings, [&](const Finding& finding) {
    return std::abs(finding.score - sighting.selection.threshold(finding.class_index)) <= kNearThreshold;
  });
  const std::array<bool, kTriggerNames.size()> applies{disagrees, near, novel, true};
  for (const Trigger trigger : plan.triggers) {
    const auto fired = fired_s_.find(trigger);
    const bool rested = fired == fired_s_.end() || played_s - fired->second >= plan.interval_s;
    if (rested && applies[static_cast<int>(trigger)]) return trigger;
  }
  return std::nullopt;
}

// A looping file runs out of new frames, and whoever waits for more would wait in vain.
void StreamCapture::count_duplicate(const Sighting& sighting) {
  constexpr int kBarrenLoops = 3;
  constexpr int kBarrenFrames = 200;
  ++status_.duplicates;
  const std::int64_t epoch = sighting.input.stamp.epoch;
  if (!barren_since_epoch_) {
    barren_since_epoch_ = epoch;
    barren_frames_ = 0;
  }
  const bool waited_for = status_.plan && status_.plan->frames > 0;
  if (++barren_frames_ >= kBarrenFrames && epoch - *barren_since_epoch_ >= kBarrenLoops &&
      sighting.from_file && waited_for) {
    end(false, "the rest of the file is nearly the same as frames that are stored");
  }
}

void StreamCapture::store(const Sighting& sighting, CapturedFrame frame, const CapturePlan& plan) {
  frame.stamp = sighting.input.stamp;
  frame.band = band_of(brightness_of(sighting.input));
  frame.model_version = sighting.network->version();
  frame.fitting = fitting_of(*sighting.network);
  frame.transform = sighting.input.transform;
  frame.predictions = predictions_of(sighting);
  CaptureStatus next = status_;
  ++next.frames;
  next.error.clear();
  const std::string jpeg = encode_jpeg(pipeline::to_rgb(sighting.frame), kPictureQuality);
  const auto [id, evicted] = CaptureStore(folder_).add(frame, sighting.input.picture, jpeg,
                                                       std::llround(1e6 * plan.quota_mb), note_for(next));
  status_ = next;
  for (const std::int64_t gone : evicted) signatures_.erase(gone);
  signatures_[id] = std::move(frame.signature);
}

}  // namespace spotter::calibration
