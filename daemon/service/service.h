#pragma once

#include <span>
#include <thread>

#include "daemon/http/http_server.h"
#include "daemon/service/broadcast.h"
#include "daemon/service/mailbox.h"
#include "daemon/service/meter.h"
#include "daemon/service/roster.h"
#include "daemon/service/supervision.h"
#include "daemon/sockets/control_socket.h"

namespace spotter::daemon {

// The daemon. Its thread answers requests and keeps time; frames are the workers' business.
class Service final : public Host {
 public:
  // Takes the state folder and the endpoints.
  explicit Service(Config config);
  ~Service() override;

  // Loads the streams, and serves until a signal says stop. Throws if not one of the streams can run.
  void run(std::span<const MakeExtension> makers);

  const Config& config() const override { return config_; }
  const Streams& streams() const override { return roster_.streams(); }
  std::shared_ptr<Stream> stream(const std::string& name) const override;
  Json status() override;
  std::string metrics() override;
  std::shared_ptr<Call> dispatch(std::string_view request) override;
  std::filesystem::path stream_folder(const std::string& name) const override;
  void post(std::function<void()> task) override { mailbox_.post(std::move(task)); }

 private:
  // service.cpp
  void add_extension(std::unique_ptr<Extension> extension);
  void serve_for_a_moment();
  void tick();
  void send_heartbeat(bool stopping);

  // service_reload.cpp
  struct Plan {
    Config config;
    std::vector<StreamSetup> setups;
  };
  using Calls = std::vector<std::shared_ptr<Call>>;
  void start_streams();
  void start_reload();
  void finish_reload(Plan& plan, const std::string& failure, const Calls& calls);
  std::vector<StreamSetup> load(const Config& config, const Streams& running);
  RosterChanges apply(std::vector<StreamSetup> setups);
  void announce_ready();

  // service_requests.cpp
  void add_own_requests();
  HttpResponse health();

  Config config_;
  const std::filesystem::path state_dir_;
  const Descriptor state_lock_;
  const Clock::time_point started_ = Clock::now();
  Mailbox mailbox_;
  zmq::context_t context_;
  Gatekeeper gatekeeper_;
  Publisher publisher_;
  ControlSocket control_;
  Broadcast broadcast_;
  Models models_;
  Scheduler scheduler_;
  Supervision supervision_;
  Extensions extensions_;
  Roster roster_;
  Meter meter_;
  Commands commands_;
  Routes routes_;
  std::unique_ptr<HttpServer> http_;
  Clock::time_point next_tick_;
  Clock::time_point next_heartbeat_;
  Clock::time_point next_trim_;

  std::thread reloader_;  // joinable while a reload is under way
  Calls reload_calls_;    // wait for the next reload
  std::int64_t reloads_ = 0;
  std::string reload_error_;  // why the last one was rejected
};

}  // namespace spotter::daemon
