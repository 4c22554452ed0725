#include <nlohmann/json.hpp>

#include "clients/command/operate/commands.h"
#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"
#include "clients/cpp/control.h"

namespace spotter::clients {
namespace {

std::string span_text(std::int64_t seconds) {
  if (seconds < 120) return fmt::format("{} s", seconds);
  if (seconds < 7200) return fmt::format("{} min", seconds / 60);
  return seconds < 172'800 ? fmt::format("{} h", seconds / 3600) : fmt::format("{} days", seconds / 86'400);
}

std::string model_text(const Json& model) {
  if (model.is_null()) return "-";
  return fmt::format("{} {} {}", model.value("name", ""), model.value("version", ""),
                     model.value("precision", ""));
}

// The share of the model's work that reuse saves, and its measured agreement with dense execution.
std::string reuse_text(const Json& stream) {
  const auto reuse = stream.find("reuse");
  if (reuse == stream.end()) return "-";
  std::string saved = fmt::format("{:.0f}%", 100 * reuse->value("saved", 0.0));
  if (!reuse->contains("agreement")) return saved;
  return fmt::format("{}, agrees {:.3f}", saved, reuse->value("agreement", 0.0));
}

void print_streams(const Json& streams) {
  Table table({"stream", "state", "size", ">fps", ">ms", ">frames", ">dropped", ">reconnects", ">saved",
               "model", "audit"});
  for (const Json& stream : streams) {
    const int width = stream.at("width");
    table.add({stream.at("name"), stream.at("state"),
               width == 0 ? "-" : fmt::format("{}x{}", width, stream.value("height", 0)),
               fmt::format("{:.1f}", stream.value("fps", 0.0)),
               fmt::format("{:.0f}", stream.at("latency_ms").value("total", 0.0)),
               stream.at("messages").dump(), stream.at("dropped").dump(), stream.at("reconnects").dump(),
               reuse_text(stream), model_text(stream.at("model")), stream.at("audit")});
  }
  table.print();
  for (const Json& stream : streams) {
    const auto remark = [&](const std::string& text) {
      if (!text.empty()) fmt::print("{}: {}\n", printable(stream.value("name", "")), printable(text));
    };
    for (const char* key : {"reason", "advice", "audit_reason"}) remark(stream.value(key, ""));
    if (stream.at("errors") > 0)
      remark(fmt::format("{} frames failed; see the log", stream.at("errors").dump()));
  }
}

void print_status(const Json& status) {
  const Json& load = status.at("load");
  const std::string shard = status.at("shard");
  fmt::print("spotterd {}, up {}{}, {} workers, {:.2f} cores busy, {}\n\n",
             printable(status.value("version", "")), span_text(status.at("uptime_s")),
             shard == "0/1" ? "" : ", shard " + printable(shard), status.value("workers", 0),
             load.value("busy_cores", 0.0), format_bytes(load.at("resident_bytes")));
  if (status.at("streams").empty()) {
    fmt::print("There are no streams. Add some to the configuration, and run `spotter reload`.\n");
  } else {
    print_streams(status.at("streams"));
  }
  if (load.at("overloaded")) {
    fmt::print("\nOverloaded: {:.1f} frames a second fit, and the streams bring {:.1f}.\n",
               load.value("fit_fps", 0.0), load.value("wanted_fps", 0.0));
  } else if (load.at("fps") > 0) {
    fmt::print("\n{:.1f} frames a second now; about {:.0f} fit.\n", load.value("fps", 0.0),
               load.value("fit_fps", 0.0));
  }
  if (const std::string error = status.at("reload_error"); !error.empty()) {
    fmt::print("The last reload was rejected: {}\n", printable(error.substr(0, error.find('\n'))));
  }
  if (!status.at("healthy")) fmt::print("A worker makes no progress.\n");
}

class StatusCommand final : public Command {
 public:
  void declare(Options& options) override {
    service_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const std::vector<Address> daemons = service_.controls();
    if (daemons.size() > 1) return report_on_several(daemons);
    const Json status = service_.call({{"command", "status"}});
    json_ ? print_json(status) : print_status(status);
    return status.at("healthy") ? ExitStatus::done : ExitStatus::failed;
  }

 private:
  // One that does not answer must not hide the others.
  ExitStatus report_on_several(const std::vector<Address>& daemons) const {
    Json all = Json::array();
    bool healthy = true;
    for (const Address& daemon : daemons) {
      Json status = {{"endpoint", daemon.endpoint}};
      if (!json_) fmt::print("{}{}\n", all.empty() ? "" : "\n", daemon.endpoint);
      try {
        status.update(call_daemon(daemon, {{"command", "status"}}));
        if (!json_) print_status(status);
      } catch (const Error& error) {
        status["error"] = error.what();
        fmt::print(stderr, "spotter: {}\n", error.what());
      }
      healthy &= status.value("healthy", false);
      all.push_back(std::move(status));
    }
    if (json_) print_json({{"daemons", all}});
    return healthy ? ExitStatus::done : ExitStatus::failed;
  }

  ServiceArguments service_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_status() { return std::make_unique<StatusCommand>(); }

}  // namespace spotter::clients
