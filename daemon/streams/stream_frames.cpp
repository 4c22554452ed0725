// A stream's frames. A worker takes one, runs the model, and leaves the result in the queue. Whoever
// completes the oldest job publishes all that are ready, so no worker ever waits for another.
#include <nlohmann/json.hpp>

#include "daemon/streams/job.h"
#include "daemon/streams/stream.h"
#include "daemon/wire/findings.h"

namespace spotter::daemon {
namespace {

constexpr std::chrono::minutes kErrorInterval{1};

// The time since `mark`, which then moves to now.
double lap(Clock::time_point& mark) {
  const Clock::time_point start = std::exchange(mark, Clock::now());
  return seconds(mark - start);
}

}  // namespace

bool Stream::take_turn() {
  Job* job = take_job();
  if (job == nullptr) return false;
  // Another worker may start on the next frame.
  context_.scheduler.wake(shared_from_this());
  const bool is_frame = std::holds_alternative<pipeline::Frame>(job->item);
  if (is_frame) infer(*job);
  finish_in_order(*job);
  return is_frame;
}

Stream::Job* Stream::take_job() {
  const std::lock_guard lock(mutex_);
  // Each job holds a workspace, so a worker that overtakes another starts no further one.
  if (stopped_ || !source_ || jobs_.size() >= context_.scheduler.pool().size()) return nullptr;
  std::optional<pipeline::SourceItem> item = source_->poll();
  if (!item) return nullptr;
  if (auto* frame = std::get_if<pipeline::Frame>(&*item)) {
    frame->stamp.index += status_.source.decoded;
    epoch_ = frame->stamp.epoch += first_epoch_;
  }
  jobs_.push_back(std::make_unique<Job>(
      Job{.item = std::move(*item), .recipe = recipe_, .live = source_->live(), .taken = Clock::now()}));
  return jobs_.back().get();
}

void Stream::infer(Job& job) {
  auto& frame = std::get<pipeline::Frame>(job.item);
  job.stage_s[kWait] = std::max(0.0, seconds(std::chrono::system_clock::now() - frame.stamp.time));
  Clock::time_point mark = job.taken;
  try {
    job.workspace = job.recipe->model->borrow();
    job.workspace->load(frame);
    // The decoder may be short of buffers.
    if (job.recipe->observers.empty() && !job.recipe->path->needs_frame()) frame = {};
    job.stage_s[kPrepare] = lap(mark);
    job.recipe->path->run_ahead(*job.workspace, &context_.scheduler.pool());
    job.stage_s[kInfer] = lap(mark);
  } catch (const std::exception& error) {
    job.error = error.what();
  }
}

void Stream::finish_in_order(Job& job) {
  std::unique_lock lock(mutex_);
  job.ready = true;
  if (std::exchange(concluding_, true)) return;
  while (!jobs_.empty() && jobs_.front()->ready) {
    Job& oldest = *jobs_.front();
    if (const auto* event = std::get_if<pipeline::SourceEvent>(&oldest.item); event && !oldest.stale) {
      report(*event);
    } else if (!oldest.stale) {
      lock.unlock();
      conclude(oldest);
      lock.lock();
    }
    if (jobs_.size() >= context_.scheduler.pool().size()) context_.scheduler.wake(shared_from_this());
    std::unique_ptr<Job> done = std::move(jobs_.front());
    jobs_.pop_front();
    if (done->workspace) done->recipe->model->give_back(std::move(done->workspace));
    // The job may be the last owner of an observer, a script or a model, and those take time to go.
    lock.unlock();
    done.reset();
    lock.lock();
  }
  concluding_ = false;
}

void Stream::conclude(Job& job) {
  if (!job.error.empty()) return report_error(job.error);
  try {
    Clock::time_point mark = Clock::now();
    if (job.recipe->path != last_path_) change_path(job.recipe->path);
    const auto& frame = std::get<pipeline::Frame>(job.item);
    const pipeline::Findings& findings = job.recipe->path->conclude(*job.workspace, &frame);
    job.stage_s[kConclude] = lap(mark);
    job.stage_s[kTotal] = job.stage_s[kWait] + seconds(mark - job.taken);
    if (!publish_labels(job, findings)) return;
    const ServedFrame served{frame, *job.workspace, *job.recipe->path, findings, message_.seq, job.live};
    for (const auto& observer : job.recipe->observers) observer->observe(served);
  } catch (const std::exception& error) {
    report_error(error.what());
  }
}

bool Stream::publish_labels(const Job& job, const pipeline::Findings& findings) {
  const std::lock_guard lock(mutex_);
  if (job.stale) return false;
  announce_model(*job.workspace->network());
  message_.seq = status_.messages++;
  wire::fill(message_, findings);
  context_.outlet.publish(message_);
  publish_events(findings);
  status_.size = findings.size;
  status_.reuse = job.recipe->path->reuse();
  for (size_t stage = 0; stage < job.stage_s.size(); ++stage) status_.stages[stage].add(job.stage_s[stage]);
  return true;
}

void Stream::publish_events(const pipeline::Findings& findings) {
  for (const auto& event : findings.events) context_.outlet.publish(wire::to_message(event, message_));
}

void Stream::announce_model(const pipeline::Network& network) {
  if (message_.model.version != network.version() && !message_.model.version.empty()) {
    send_event("model", Severity::info, fmt::format("now runs {} {}", network.name(), network.version()),
               {{"version", network.version()}, {"previous", message_.model.version}});
  }
  message_.model = pipeline::id_of(network);
}

// After a reload. The earlier path may own a script, and so it goes after the mutex is released.
void Stream::change_path(const std::shared_ptr<pipeline::LabelPath>& path) {
  const auto earlier = std::exchange(last_path_, path);
  if (!earlier) return;
  path->take_over(*earlier);
  const std::lock_guard lock(mutex_);
  publish_events(earlier->finish());
}

void Stream::report_error(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  ++status_.errors;
  if (Clock::now() < quiet_until_) return;
  quiet_until_ = Clock::now() + kErrorInterval;
  send_event("error", Severity::error, cause, {{"errors", status_.errors}});
}

}  // namespace spotter::daemon
