// The service's start, its loop and its stop.
#include "daemon/service/service.h"

#include "daemon/endpoint/frames.h"
#include "daemon/service/heap.h"
#include "daemon/service/report.h"
#include "daemon/service/signals.h"
#include "daemon/sockets/instance_lock.h"

namespace spotter::daemon {
namespace {

constexpr std::chrono::milliseconds kTick{100};
constexpr std::chrono::seconds kTrimInterval{10};

}  // namespace

Service::Service(Config config)
    : config_(std::move(config)),
      state_dir_(config_.places.state_dir),
      state_lock_(lock_instance(state_dir_ / "lock", state_dir_)),
      gatekeeper_(context_),
      publisher_(context_, config_),
      control_(context_, config_),
      broadcast_(publisher_),
      scheduler_(config_.workers > 0 ? config_.workers : usable_cores()),
      supervision_(scheduler_),
      roster_({scheduler_, models_, broadcast_}, extensions_) {}

Service::~Service() {
  supervision_.stopping();
  mailbox_.close();
  if (http_) http_->stop_listening();
  for (const auto& stream : streams()) stream->stop();
  if (reloader_.joinable()) reloader_.join();
  roster_.close_all();
  log_failure([this] { send_heartbeat(true); });
  http_.reset();
  routes_.clear();
  commands_ = {};
  broadcast_.remove_outputs();
  while (!extensions_.all.empty()) extensions_.all.pop_back();
}

void Service::run(std::span<const MakeExtension> makers) {
  add_own_requests();
  for (const MakeExtension make : makers) add_extension(make(*this));
  if (config_.http) http_ = std::make_unique<HttpServer>(*config_.http, routes_, *this);
  start_streams();
  while (!stop_requested()) serve_for_a_moment();
  log(Severity::info, "stopping");
}

void Service::add_extension(std::unique_ptr<Extension> extension) {
  if (!extension) return;
  extension->add_commands(commands_);
  extension->add_routes(routes_);
  if (Output* output = extension->output()) broadcast_.add(*output);
  extensions_.all.push_back(std::move(extension));
}

void Service::serve_for_a_moment() {
  wait_for_input({input_of(control_.socket()),
                  input_of(gatekeeper_.socket()),
                  {nullptr, mailbox_.descriptor(), ZMQ_POLLIN, 0}},
                 std::chrono::ceil<std::chrono::milliseconds>(next_tick_ - Clock::now()));
  gatekeeper_.answer_waiting(config_.curve);
  for (const Mailbox::Task& task : mailbox_.take()) log_failure(task);
  if (Clock::now() >= next_tick_) tick();
  control_.serve(commands_);
  if (take_reload_request()) reload_calls_.push_back(std::make_shared<Call>());
  if (!reload_calls_.empty() && !reloader_.joinable()) start_reload();
}

void Service::tick() {
  const auto now = Clock::now();
  next_tick_ = now + kTick;
  publisher_.read_subscriptions();
  for (const auto& stream : streams()) {
    stream->start_if_due(publisher_.has_subscriber(wire::labels_topic(stream->name())));
  }
  meter_.sample(streams());
  supervision_.tick();
  extensions_.each([](Extension& extension) { extension.tick(); });
  if (now >= next_heartbeat_) {
    const std::chrono::duration<double> interval(config_.heartbeat_s);
    next_heartbeat_ = now + std::chrono::duration_cast<Clock::duration>(interval) - kTick / 2;
    send_heartbeat(false);
  }
  if (now >= next_trim_) {
    next_trim_ = now + kTrimInterval;
    trim_heap();
  }
}

void Service::send_heartbeat(bool stopping) {
  wire::Heartbeat heartbeat{.run = broadcast_.run(),
                            .time = std::chrono::system_clock::now(),
                            .interval_s = config_.heartbeat_s,
                            .stopping = stopping};
  for (const auto& stream : streams()) heartbeat.streams.push_back(heartbeat_of(*stream));
  broadcast_.publish(heartbeat);
}

}  // namespace spotter::daemon
