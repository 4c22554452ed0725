#include <algorithm>
#include <cstdio>
#include <set>

#include "clients/command/message_text/message_text.h"
#include "clients/command/operate/commands.h"
#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"
#include "common/suggest.h"

namespace spotter::clients {
namespace {

using WatchClock = std::chrono::steady_clock;

// What the watcher knows of one daemon.
struct Watched {
  std::string endpoint;
  WatchClock::time_point heard = WatchClock::now();
  std::optional<wire::Heartbeat> heartbeat;
  bool silent = false;
};

template <typename... Args>
void notice(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print(stderr, "spotter: {}\n", printable(fmt::format(format, std::forward<Args>(args)...)));
}

class WatchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("STREAM", streams_, "Only these streams");
    service_.declare(options);
    options.add("--count", count_, "Exit after this many frames").within(1, 1e9);
    options.add("--until-end", until_end_, "Exit when every stream has ended or failed");
    options.add("--found", found_only_, "Leave out frames in which nothing was found");
    options.add("--heartbeats", heartbeats_, "Print heartbeats too");
    options.add("--json", json_, "Print each message as one line of JSON");
  }

  ExitStatus run() override {
    const std::vector<Address> addresses = service_.publishers();
    Subscriber subscriber(addresses, {.streams = streams_});
    for (const Address& address : addresses) daemons_.push_back({address.endpoint});
    while (!count_ || frames_ < *count_) {
      const auto received = subscriber.receive(std::chrono::milliseconds(500));
      if (received) take(*received);
      report_silence();
      if (until_end_ && all_are({"ended", "failed"}))
        return all_are({"ended"}) ? ExitStatus::done : ExitStatus::failed;
    }
    return ExitStatus::done;
  }

 private:
  void take(const Received& received) {
    Watched& daemon = daemons_[received.daemon];
    daemon.heard = WatchClock::now();
    if (std::exchange(daemon.silent, false)) notice("{} is publishing", daemon.endpoint);
    if (const auto* heartbeat = std::get_if<wire::Heartbeat>(&received.message)) {
      const bool first = !std::exchange(daemon.heartbeat, *heartbeat);
      if (first) report_unknown_streams();
      if (heartbeat->stopping) notice("{} is stopping", daemon.endpoint);
      if (!heartbeats_) return;
    } else if (const auto* frame = std::get_if<wire::LabelMessage>(&received.message)) {
      if (received.missed > 0) notice("missed {} messages of {}", received.missed, frame->stream);
      if (found_only_ && !frame->found()) return;
      ++frames_;
    }
    fmt::print("{}\n", json_ ? received.json
                             : std::visit([](const auto& message) { return message_text(message); },
                                          received.message));
    if (std::fflush(stdout) != 0) fail("cannot write to standard output");
  }

  void report_silence() {
    for (Watched& daemon : daemons_) {
      const std::chrono::duration<double> patience(2 +
                                                   (daemon.heartbeat ? 2 * daemon.heartbeat->interval_s : 0));
      if (WatchClock::now() - daemon.heard < patience || std::exchange(daemon.silent, true)) continue;
      notice("nothing from {}; waiting. Check that spotterd runs{}", daemon.endpoint,
             daemon.endpoint.starts_with("tcp:") ? ", and --key and --server-key" : ", and --config");
    }
  }

  // The streams of all daemons, or nothing until each has sent a heartbeat.
  std::optional<std::vector<wire::Heartbeat::Stream>> known_streams() const {
    std::vector<wire::Heartbeat::Stream> known;
    for (const Watched& daemon : daemons_) {
      if (!daemon.heartbeat) return std::nullopt;
      known.insert(known.end(), daemon.heartbeat->streams.begin(), daemon.heartbeat->streams.end());
    }
    return known;
  }

  // A reload may yet add the stream, so only a watcher that waits for its end gives up.
  void report_unknown_streams() const {
    const auto known = known_streams();
    if (!known) return;
    std::vector<std::string> names;
    for (const auto& stream : *known) names.push_back(stream.name);
    for (const std::string& wanted : streams_) {
      if (std::ranges::count(names, wanted) > 0) continue;
      const std::string text = fmt::format("there is no stream \"{}\"{}", wanted,
                                           names.empty() ? "" : "; " + suggest(wanted, names));
      if (until_end_) throw Error(printable(text));
      notice("{}", text);
    }
  }

  bool all_are(const std::set<std::string>& states) const {
    const auto known = known_streams();
    return known && std::ranges::all_of(*known, [&](const auto& stream) {
             return states.contains(stream.state) ||
                    (!streams_.empty() && std::ranges::count(streams_, stream.name) == 0);
           });
  }

  ServiceArguments service_;
  std::vector<std::string> streams_;
  std::optional<int> count_;
  bool until_end_ = false;
  bool found_only_ = false;
  bool heartbeats_ = false;
  bool json_ = false;
  std::vector<Watched> daemons_;
  std::int64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_watch() { return std::make_unique<WatchCommand>(); }

}  // namespace spotter::clients
