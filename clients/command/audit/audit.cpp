#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "clients/command/audit/commands.h"
#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"

namespace spotter::clients {
namespace {

constexpr size_t kShownRows = 12;

std::string fraction_text(const Json& value) {
  return value.is_null() ? "-" : fmt::format("{:.3f}", value.get<double>());
}

std::string with_interval(const Json& object, const std::string& key) {
  if (object.at(key).is_null()) return "no evidence";
  const Json& interval = object.at(key + "_interval");
  return fmt::format("{} ({} to {})", fraction_text(object[key]), fraction_text(interval[0]),
                     fraction_text(interval[1]));
}

// Such as "2027-01-04 10:00".
std::string minute_text(const Json& time) {
  return time.get<std::string>().substr(0, 16).replace(10, 1, " ");
}

// Full at 1, and empty from 0.8 down.
std::string agreement_bar(const Json& value) {
  return std::string(value.is_null() ? 0 : std::lround(std::max(0.0, 100 * (value.get<double>() - 0.8))),
                     '#');
}

void print_window(const Json& audit) {
  fmt::print("\nAgreement with FP32, which is not accuracy against labels; 95% intervals\n");
  Table figures({"", ""});
  figures.add({"Published agreement", with_interval(audit, "published_agreement")});
  figures.add({"Agreement", with_interval(audit, "agreement")});
  figures.add({"Score error", with_interval(audit, "score_error")});
  figures.add({"Frames audited", fmt::format("{} since this model started", audit["frames"].dump())});
  const Json& drift = audit["drift"];
  if (!drift["brightness"].is_null())
    figures.add({"Brightness", fmt::format("{:.0f} of 255", drift["brightness"].get<double>())});
  if (!drift["saturation"].is_null()) {
    figures.add({"Saturation", fmt::format("{:.2f}% at most, in {}", 100 * drift["saturation"].get<double>(),
                                           drift["saturated_layer"].get<std::string>())});
  }
  const Json& channels = audit["channel_check"];
  figures.add({"Channel order", channels.is_null() ? "not checked yet"
                                                   : channels["verdict"].get<std::string>() + ": " +
                                                         channels["reason"].get<std::string>()});
  figures.print();

  const Json& classes = audit["agreement_by_class"];
  if (classes.empty()) return;
  Table table({"Class, the lowest first", ">Frames", "Published agreement", ">Missed", ">Invented"});
  for (size_t i = 0; i < std::min(classes.size(), kShownRows); ++i) {
    const Json& entry = classes[i];
    table.add({entry["label"], entry["frames"].dump(), with_interval(entry, "published_agreement"),
               entry["missed"].dump(), entry["invented"].dump()});
  }
  fmt::print("\n{}", table.text());
}

void print_history(const Json& audit) {
  if (audit.contains("history_error"))
    return fmt::print("\nNo history: {}\n", printable(audit["history_error"].get<std::string>()));
  Table trend(
      {"From (UTC)", "Version", ">Frames", ">Brightness", ">Score error", ">Published agreement", ""});
  for (const Json& period : audit["trend"]) {
    trend.add({minute_text(period["time"]), period["version"], period["frames"].dump(),
               fmt::format("{:.0f}", period["brightness"].get<double>()),
               fraction_text(period["score_error"]), fraction_text(period["published_agreement"]),
               agreement_bar(period["published_agreement"])});
  }
  if (!audit["trend"].empty()) fmt::print("\n{}", trend.text());

  const Json& events = audit["events"];
  Table table({"Time (UTC)", "Event", ""});
  for (size_t i = events.size() - std::min(events.size(), kShownRows); i < events.size(); ++i) {
    table.add({minute_text(events[i]["time"]), events[i]["event"], events[i]["text"]});
  }
  if (!events.empty()) fmt::print("\n{}", table.text());
}

class AuditCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("STREAM", stream_, "The stream's name, or STREAM/STAGE").required();
    options.add("--hours", hours_, "How far back the trend goes").within(0.01, 24 * 3650);
    options.add("--check", check_, "Exit with 1 unless the state is ok");
    service_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    Json audit = service_.call({{"command", "audit"}, {"stream", stream_}, {"hours", hours_}});
    const Json status = service_.call({{"command", "status"}});
    for (const Json& stream : status["streams"]) {
      if (stream["name"] == stream_ && stream.contains("reuse")) audit["reuse"] = stream["reuse"];
    }
    json_ ? print_json(audit) : print_text(audit);
    return check_ && audit["state"] != "ok" ? ExitStatus::failed : ExitStatus::done;
  }

 private:
  static void print_text(const Json& audit) {
    const Json& model = audit["model"];
    Table head({"", ""});
    head.add({"State", audit["state"].get<std::string>() + ": " + audit["reason"].get<std::string>()});
    head.add(
        {"Model", fmt::format("{} {} ({})", model["name"].get<std::string>(),
                              model["version"].get<std::string>(), model["precision"].get<std::string>())});
    if (!audit["reference"].is_null()) head.add({"Reference", audit["reference"]});
    if (audit.contains("reuse")) {
      const Json& reuse = audit["reuse"];
      head.add({"Reuse", fmt::format("saves {:.0f}% of the work; agreement with whole frames {}",
                                     100 * reuse["saved"].get<double>(),
                                     reuse.contains("agreement") ? fraction_text(reuse["agreement"])
                                                                 : "not measured yet")});
    }
    head.print();
    if (audit["state"] != "unaudited") print_window(audit);
    print_history(audit);
  }

  std::string stream_;
  double hours_ = 24;
  bool check_ = false;
  ServiceArguments service_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_audit() { return std::make_unique<AuditCommand>(); }

}  // namespace spotter::clients
