#include "calibration/audit/stream_audit.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "calibration/sampling/light.h"

namespace spotter::calibration {
namespace {

using namespace std::chrono_literals;

constexpr int kFramesPerSaturationReading = 8;
constexpr std::chrono::seconds kLongestUnsaved = 30s;
constexpr std::chrono::seconds kLongestUnsavedLight = 300s;
// While the disk is full.
constexpr size_t kMostUnsaved = 2000;

Time seconds_ago(double seconds) {
  return Time::clock::now() -
         std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(seconds));
}

std::string basis_of(const AuditSetup& setup, const pipeline::Network& reference) {
  const pipeline::Thresholds& thresholds = setup.path.thresholds;
  std::string basis =
      fmt::format("{} {} {}", setup.network->version(), reference.version(), thresholds.standard);
  for (const auto& [name, threshold] : thresholds.per_class) basis += fmt::format(" {}={}", name, threshold);
  return basis;
}

}  // namespace

AuditStatus first_status(const AuditSetup& setup) {
  const auto unaudited = [&](const char* reason) {
    return AuditStatus{setup.network, AuditState::unaudited, reason};
  };
  if (!setup.enabled) return unaudited("the audit is turned off");
  if (setup.network->task() == Task::raw && !has_script(*setup.network, setup.path)) {
    return unaudited("it has neither a decoder nor a script");
  }
  if (!setup.network->card().reference.empty()) {
    return {setup.network, AuditState::too_little_evidence, "no frame has been audited yet"};
  }
  return unaudited(setup.network->precision() == "fp32"
                       ? "it runs in FP32, and its card names no \"reference\""
                       : "its card names no \"reference\" to compare it with");
}

StreamAudit::StreamAudit(AuditSetup setup, const AuditOptions& options, Workbench& workbench,
                         Announce announce)
    : setup_(std::move(setup)),
      options_(options),
      announce_(std::move(announce)),
      status_(first_status(setup_)) {
  news_.version = setup_.network->version();
  if (status_.state == AuditState::unaudited) return;
  try {
    const pipeline::Network& reference =
        examiner_.emplace(setup_.network, setup_.path, workbench).reference();
    status_.reference = reference.name() + " " + reference.version();
    news_.basis = basis_of(setup_, reference);
    recall();
  } catch (const std::exception& error) {
    if (examiner_) return;  // the first save() says what is wrong with the history
    status_ = {setup_.network, AuditState::unaudited,
               fmt::format("its reference cannot be used: {}", error.what())};
    this->announce("unaudited", true, status_.reason);
  }
}

void StreamAudit::recall() {
  AuditHistory history(setup_.folder);
  for (const AuditedFrame& frame : history.evidence(news_.basis, seconds_ago(options_.window_s)))
    window_.add(frame);
  alerted_ = history.latest_of("degraded", "recovered") == "degraded";
  const auto memory = nlohmann::json::parse(history.memory(news_.basis), nullptr, false);
  if (!memory.is_object()) return;
  light_ = LightWatch(memory.at("trusted_light").get<std::vector<double>>());
  if (memory.contains("channels")) status_.channels = {memory["channels"].at(0), memory["channels"].at(1)};
}

std::optional<FrameExaminer::Findings> StreamAudit::audit(const Sighting& sighting) {
  if (!examiner_) return std::nullopt;
  has_new_frames_ = true;
  try {
    FrameExaminer::Findings findings = examiner_->examine(sighting);
    const AuditedFrame frame{
        Time::clock::now(), brightness_of(sighting.input),
        compare_frame(setup_.network->task(), findings.reference, findings.served, sighting.selection)};
    window_.add(frame);
    if (news_.frames.size() < kMostUnsaved) news_.frames.push_back(frame);
    failure_.clear();
    if (status_.frames++ % kFramesPerSaturationReading == 0) check_saturation(sighting);
    // An empty scene says nothing of the channel order.
    if (!status_.channels && !frame.comparison.empty()) check_channels(sighting, findings.reference);
    const Matches matches = sum_of_classes(frame.comparison).published;
    if (matches.agreed < matches.total()) return findings;
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
  return std::nullopt;
}

void StreamAudit::check_channels(const Sighting& sighting, const std::vector<Finding>& found) {
  if (!examiner_) return;
  status_.channels = examiner_->try_other_order(sighting.input, found);
  if (!status_.channels || status_.channels->verdict != Verdict::suspect) return;
  announce("channel_order", true, fmt::format("the channel order is suspect: {}", status_.channels->reason));
}

void StreamAudit::check_saturation(const Sighting& sighting) {
  if (!examiner_) return;
  const DriftChange change = saturation_.add(examiner_->saturation(sighting.input), options_.max_saturation);
  if (const auto worst = saturation_.worst()) {
    status_.saturation = {setup_.network->model()->steps()[worst->step].name, worst->share};
  }
  if (change == DriftChange::began) announce("drift", true, saturation_text());
  if (change == DriftChange::ended)
    announce("drift_ended", false, "activations are back within their calibrated ranges");
}

void StreamAudit::add_light(std::span<const double> readings) {
  for (const double reading : readings) {
    const DriftChange change = light_.add(reading);
    status_.brightness = light_.brightness();
    const int band = band_of(status_.brightness.value_or(reading));
    news_.seconds_by_band[band] += LightWatch::kStepSeconds;
    // Recalibration asks the history what the stream has seen.
    if (std::exchange(band_, band) != band) save_interval_ = 1s;
    if (!examiner_ || change == DriftChange::none) continue;
    // What was measured in other light no longer speaks for the model.
    if (status_.state != AuditState::degraded) window_ = {};
    has_new_frames_ = true;
    change == DriftChange::began
        ? announce("drift", true, light_text())
        : announce("drift_ended", false, "the light is back to what the model knows");
  }
}

std::string StreamAudit::light_text() const {
  const double now = light_.brightness().value_or(0);
  const double trusted = light_.nearest_trusted();
  return fmt::format(
      "the scene has turned {}: its brightness is {:.0f} of 255, and the model has been checked at {:.0f}",
      now < trusted ? "dark" : "bright", now, trusted);
}

std::string StreamAudit::saturation_text() const {
  const auto [layer, share] = status_.saturation.value_or(AuditStatus::Saturation{});
  return fmt::format(
      "{:.1f}% of the results of layer {} are at the end of their calibrated range; recalibrate", 100 * share,
      layer);
}

void StreamAudit::update(const AuditOptions& options, bool at_once) {
  options_ = options;
  const Clock::time_point now = Clock::now();
  // Without new frames, evidence still grows old.
  if (examiner_ && (at_once || has_new_frames_ || now - judged_ > 10s)) {
    judged_ = now;
    has_new_frames_ = false;
    judge();
  }
  if (!at_once && now - saved_ < save_interval_) return;
  saved_ = now;
  save_interval_ = std::clamp(2 * save_interval_, 1s, examiner_ ? kLongestUnsaved : kLongestUnsavedLight);
  save();
}

void StreamAudit::judge() {
  window_.drop_before(seconds_ago(options_.window_s));
  status_.window = window_.summary();
  const auto [state, reason] =
      judge_.judge(status_.window, setup_.network->classes(), options_.min_agreement);
  status_.state = state;
  status_.reason = reason;
  if (state == AuditState::ok && light_.drifting()) {
    light_.trust();
    announce("drift_ended", false, "the model agrees with FP32 in this light too");
  }
  status_.drift.clear();
  if (light_.drifting()) status_.drift.push_back(light_text());
  if (saturation_.drifting()) status_.drift.push_back(saturation_text());
  for (const std::string& sign : status_.drift) status_.reason += "; " + sign;
  if (status_.channels && status_.channels->verdict == Verdict::suspect)
    status_.reason += "; the channel order is suspect";
  if (!failure_.empty()) status_.reason += "; the last audit failed: " + failure_;
  if (state == (alerted_ ? AuditState::ok : AuditState::degraded)) {
    alerted_ = !alerted_;
    announce(alerted_ ? "degraded" : "recovered", alerted_, reason);
  }
}

void StreamAudit::save() {
  if (news_.frames.empty() && news_.events.empty() && news_.seconds_by_band.empty()) return;
  nlohmann::json memory{{"trusted_light", light_.trusted()}};
  if (status_.channels) memory["channels"] = {status_.channels->verdict, status_.channels->reason};
  news_.memory = memory.dump();
  try {
    AuditHistory(setup_.folder)
        .add(news_, setup_.network->classes(), Time::clock::now(), options_.history_days);
    news_ = {news_.version, news_.basis};
    saving_fails_ = false;
  } catch (const std::exception& error) {
    if (std::exchange(saving_fails_, true)) return;
    announce_({Time::clock::now(), "history_failed", true,
               fmt::format("the audit goes on, but its history cannot be saved: {}", error.what())},
              status_);
  }
}

void StreamAudit::announce(const std::string& name, bool is_alert, const std::string& text) {
  const AuditEvent event{Time::clock::now(), name, is_alert, text};
  if (news_.events.size() < kMostUnsaved) news_.events.push_back(event);
  save_interval_ = 0s;
  announce_(event, status_);
}

}  // namespace spotter::calibration
