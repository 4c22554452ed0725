#include "calibration/audit/auditor.h"

#include <algorithm>
#include <utility>

namespace spotter::calibration {
namespace {

constexpr std::chrono::milliseconds kUpdateInterval{400};
constexpr int kDisagreementsPerStream = 6;
constexpr size_t kDisagreementsInAll = 24;

}  // namespace

struct Auditor::Watch {
  Watch(AuditSetup followed, std::shared_ptr<const AuditStatus> first)
      : setup(std::move(followed)), status(std::move(first)) {}

  const AuditSetup setup;

  // Guarded by the auditor's mutex.
  std::shared_ptr<const AuditStatus> status;
  bool ready = false;  // its reference is loaded
  PlayedTime played;
  double light_read_until_s = 0;
  std::vector<double> light;

  std::optional<StreamAudit> audit;  // of the auditor's thread
};

Auditor::~Auditor() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  for (const auto& entry : watches_) close(entry.second);
}

void Auditor::configure(const AuditOptions& options) {
  const std::lock_guard lock(mutex_);
  options_ = options;
  budget_.set_share(options.budget);
}

void Auditor::follow(AuditSetup setup) {
  const std::lock_guard lock(mutex_);
  setup.enabled &= options_.budget > 0;
  WatchPointer& watch = watches_[setup.stream];
  if (watch && watch->setup.network == setup.network && watch->setup.enabled == setup.enabled) return;
  if (watch) close(watch);
  auto status = std::make_shared<const AuditStatus>(first_status(setup));
  watch = std::make_shared<Watch>(std::move(setup), std::move(status));
  thread_.submit([this, watch = watch, options = options_] {
    if (const std::lock_guard inner(mutex_); stopping_) return;
    const auto announce = [this, &own = *watch](const AuditEvent& event, const AuditStatus& now) {
      // First, so that whoever hears the event finds the same state.
      set_status(own, now);
      listener_.on_event(own.setup.stream, event, now);
    };
    watch->audit.emplace(watch->setup, options, workbench_, announce);
    update(*watch, false);
  });
}

void Auditor::forget(const std::string& stream) {
  const std::lock_guard lock(mutex_);
  if (auto entry = watches_.extract(stream)) close(entry.mapped());
  std::erase_if(disagreements_, [&](const auto& kept) { return kept->stream == stream; });
}

void Auditor::close(const WatchPointer& watch) {
  thread_.submit([this, watch] {
    update(*watch, true);
    watch->audit.reset();
  });
}

void Auditor::observe(const std::string& stream, const Served& served) {
  std::unique_lock lock(mutex_);
  const auto entry = watches_.find(stream);
  // Around a swap, a few frames belong to the other model.
  if (entry == watches_.end() || entry->second->setup.network != served.workspace.network()) return;
  const WatchPointer watch = entry->second;
  if (const double played_s = watch->played.advance(served.workspace.stamp());
      played_s >= watch->light_read_until_s) {
    // A slow stream's frame stands for several readings.
    constexpr double kLongestStandSeconds = 4;
    watch->light_read_until_s = std::max(watch->light_read_until_s, played_s - kLongestStandSeconds);
    const double brightness = brightness_of(served.workspace);
    for (; watch->light_read_until_s <= played_s; watch->light_read_until_s += LightWatch::kStepSeconds) {
      watch->light.push_back(brightness);
    }
  }
  if (!watch->ready || !budget_.grant(stream, Budget::Clock::now())) return;
  lock.unlock();
  const CpuTimer copying;
  const auto sighting = std::make_shared<const Sighting>(served);
  thread_.submit([this, watch, sighting, copying_s = copying.seconds()] {
    const CpuTimer timer;
    audit(*watch, *sighting);
    const double spent_s = copying_s + timer.seconds();
    const std::lock_guard inner(mutex_);
    budget_.settle(spent_s, Budget::Clock::now());
    cpu_seconds_ += spent_s;
  });
}

void Auditor::audit(Watch& watch, const Sighting& sighting) {
  auto findings = watch.audit ? watch.audit->audit(sighting) : std::nullopt;
  if (!findings) return;
  const Task task = sighting.network->task();
  keep({0, watch.setup.stream, sighting.network, sighting.input,
        reported(task, findings->served, sighting.selection),
        reported(task, findings->reference, sighting.selection)});
  listener_.on_disagreement(watch.setup.stream, sighting);
}

void Auditor::keep(Disagreement disagreement) {
  const std::lock_guard lock(mutex_);
  disagreement.id = ++last_id_;
  disagreements_.push_front(std::make_shared<const Disagreement>(std::move(disagreement)));
  const std::string stream = disagreements_.front()->stream;
  int of_stream = 0;
  std::erase_if(disagreements_, [&](const auto& kept) {
    return kept->stream == stream && ++of_stream > kDisagreementsPerStream;
  });
  if (disagreements_.size() > kDisagreementsInAll) disagreements_.pop_back();
}

void Auditor::tick() {
  const std::lock_guard lock(mutex_);
  const auto now = Budget::Clock::now();
  if (updating_ || now - updated_ < kUpdateInterval) return;
  updating_ = true;
  updated_ = now;
  thread_.submit([this, watches = watches_] {
    const CpuTimer timer;
    for (const auto& entry : watches) update(*entry.second, false);
    const std::lock_guard inner(mutex_);
    budget_.charge(timer.seconds(), Budget::Clock::now());
    cpu_seconds_ += timer.seconds();
    updating_ = false;
  });
}

void Auditor::update(Watch& watch, bool at_once) {
  if (!watch.audit) return;
  std::unique_lock lock(mutex_);
  const std::vector<double> light = std::exchange(watch.light, {});
  const AuditOptions options = options_;
  lock.unlock();
  watch.audit->add_light(light);
  watch.audit->update(options, at_once);
  set_status(watch, watch.audit->status());
}

void Auditor::set_status(Watch& watch, const AuditStatus& status) {
  auto copy = std::make_shared<const AuditStatus>(status);
  const std::lock_guard lock(mutex_);
  watch.ready = status.state != AuditState::unaudited;
  watch.status = std::move(copy);
}

void Auditor::when_current(const std::string& stream, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  const auto entry = watches_.find(stream);
  thread_.submit([this, watch = entry == watches_.end() ? nullptr : entry->second, task = std::move(task)] {
    if (watch) update(*watch, true);
    task();
  });
}

std::shared_ptr<const AuditStatus> Auditor::status(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  const auto entry = watches_.find(stream);
  return entry == watches_.end() ? nullptr : entry->second->status;
}

std::vector<std::shared_ptr<const Disagreement>> Auditor::disagreements(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Disagreement>> found;
  std::ranges::copy_if(disagreements_, std::back_inserter(found),
                       [&](const auto& kept) { return kept->stream == stream; });
  return found;
}

double Auditor::cpu_seconds() const {
  const std::lock_guard lock(mutex_);
  return cpu_seconds_;
}

}  // namespace spotter::calibration
