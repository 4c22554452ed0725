// A stream's life: its setup, its source and its events. Its frames are in stream_frames.cpp.
#include "daemon/streams/stream.h"

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "daemon/streams/job.h"

namespace spotter::daemon {
namespace {

// Enough for a subscriber that was started together with the daemon to get a file's first frame.
constexpr double kFileWaitsForSubscriberS = 2;

void add_counts(pipeline::SourceCounts& sum, const pipeline::SourceCounts& more) {
  sum.decoded += more.decoded;
  sum.dropped += more.dropped;
  sum.skipped += more.skipped;
  sum.reconnects += more.reconnects;
}

double patience_s(const StreamConfig& config) {
  if (config.wait_for_subscriber_s) return *config.wait_for_subscriber_s;
  return pipeline::source_file(config.source).empty() ? 0 : kFileWaitsForSubscriberS;
}

}  // namespace

Stream::Stream(std::string name, std::int64_t first_seq, const StreamContext& context)
    : name_(std::move(name)), context_(context), recipe_(std::make_shared<Recipe>()) {
  status_.messages = first_seq;
  message_.run = context.outlet.run();
  message_.stream = name_;
}

Stream::~Stream() = default;

StreamConfig Stream::config() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

StreamStatus Stream::status() const {
  std::unique_lock lock(mutex_);
  StreamStatus status = status_;
  if (source_) {
    add_counts(status.source, source_->counts());
    status.live = source_->live();
  }
  if (const auto parent = parent_.lock()) {
    lock.unlock();
    const StreamStatus theirs = parent->status();
    status.state = theirs.state;
    status.live = theirs.live;
  }
  return status;
}

bool Stream::is_current() const {
  const std::lock_guard lock(mutex_);
  return !recipe_->path || recipe_->path->is_current();
}

void Stream::serve_as_stage_of(const std::shared_ptr<Stream>& parent) {
  const std::lock_guard lock(mutex_);
  parent_ = parent;
}

NetworkPtr Stream::network() const {
  const std::lock_guard lock(mutex_);
  return recipe_->model ? recipe_->model->network() : nullptr;
}

NetworkPtr Stream::configured_network() const {
  const std::lock_guard lock(mutex_);
  return configured_;
}

Stream::Recipe& Stream::new_recipe() {
  const auto recipe = std::make_shared<Recipe>(*recipe_);
  recipe_ = recipe;
  return *recipe;
}

void Stream::swap_model(const NetworkPtr& network) {
  auto model = context_.models.serve(network);
  const std::lock_guard lock(mutex_);
  if (!configured_ || network->classes() != configured_->classes() ||
      network->task() != configured_->task()) {
    fail("{} does not have the classes of the model of \"{}\"", network->card().file.string(), name_);
  }
  new_recipe().model = std::move(model);
}

void Stream::add_observer(std::shared_ptr<FrameObserver> observer) {
  const std::lock_guard lock(mutex_);
  new_recipe().observers.push_back(std::move(observer));
}

void Stream::remove_observers() {
  const std::lock_guard lock(mutex_);
  new_recipe().observers.clear();
}

void Stream::set_audit(std::string state, std::string reason) {
  const std::lock_guard lock(mutex_);
  status_.audit = std::move(state);
  status_.audit_reason = std::move(reason);
}

void Stream::publish_event(const std::string& event, Severity severity, const std::string& text,
                           const Json& details) {
  const std::lock_guard lock(mutex_);
  send_event(event, severity, text, details);
}

void Stream::send_event(const std::string& event, Severity severity, const std::string& text,
                        const Json& details) {
  log(severity, text, name_);
  context_.outlet.publish(wire::EventMessage{
      .run = message_.run,
      .stream = name_,
      .event = event,
      .time = std::chrono::system_clock::now(),
      .text = text,
      .details = details.is_object() ? details.dump(-1, ' ', false, Json::error_handler_t::replace) : "{}"});
}

void Stream::report(const pipeline::SourceEvent& event) {
  using Kind = pipeline::SourceEvent::Kind;
  status_.reason = event.reason;
  if (event.kind == Kind::up) {
    status_.state = StreamState::running;
    send_event("up", Severity::info, "frames are arriving", {});
  } else if (event.kind == Kind::down) {
    status_.state = StreamState::down;
    send_event("down", Severity::warning, event.reason, {});
  } else if (event.kind == Kind::ended) {
    if (last_path_) publish_events(last_path_->finish());
    status_.state = StreamState::ended;
    const std::int64_t total = status_.messages - first_seq_;
    send_event("end", Severity::info, fmt::format("ended after {} frames", total), {{"total", total}});
  } else {
    status_.state = StreamState::failed;
    send_event("failed", Severity::error, event.reason, {});
  }
}

// The caller destroys the source after letting go of the mutex, since that waits for its threads.
std::unique_ptr<pipeline::Source> Stream::release_source() {
  if (source_) add_counts(status_.source, source_->counts());
  for (const auto& job : jobs_) job->stale = true;
  first_epoch_ = source_ ? epoch_ + 1 : first_epoch_;
  return std::move(source_);
}

void Stream::take_on(StreamSetup setup) {
  std::unique_ptr<pipeline::Source> old_source;
  const std::lock_guard lock(mutex_);
  if (!source_ || status_.state == StreamState::failed || setup.config.source != config_.source) {
    old_source = release_source();
    status_.state = StreamState::waiting;
    status_.reason.clear();
    waiting_since_ = Clock::now();
  }
  config_ = std::move(setup.config);
  if (!setup.failure.empty()) return report({pipeline::SourceEvent::Kind::failed, setup.failure});
  patience_s_ = patience_s(config_);
  configured_ = std::move(setup.configured);
  if (setup.model) new_recipe().model = std::move(setup.model);
  if (setup.path) new_recipe().path = std::move(setup.path);
}

void Stream::start_if_due(bool subscribed) {
  const std::lock_guard lock(mutex_);
  if (status_.state != StreamState::waiting || config_.is_stage) return;
  if (!subscribed && seconds(Clock::now() - waiting_since_) < patience_s_) return;
  status_.state = StreamState::connecting;
  first_seq_ = status_.messages;
  try {
    source_ = std::make_unique<pipeline::Source>(config_.source,
                                                 [this] { context_.scheduler.wake(shared_from_this()); });
  } catch (const std::exception& error) {
    report({pipeline::SourceEvent::Kind::failed, error.what()});
  }
}

void Stream::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const auto& job : jobs_) job->stale = true;
  if (source_) source_->stop();
}

void Stream::close() {
  std::unique_ptr<pipeline::Source> old_source;
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  old_source = release_source();
}

}  // namespace spotter::daemon
