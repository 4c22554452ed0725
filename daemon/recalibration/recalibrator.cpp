#include "daemon/recalibration/recalibrator.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "daemon/recalibration/child_process.h"

namespace spotter::daemon {

struct Recalibrator::Run {
  struct Member {
    std::weak_ptr<Stream> stream;
    NetworkPtr configured;
    NetworkPtr running;
  };

  Json to_json(bool with_report) const {
    Json json{
        {"id", id}, {"state", state}, {"text", text}, {"streams", names}, {"automatic", request.automatic}};
    if (state == "running") json["progress"] = progress;
    if (with_report && report.is_object()) json.update(report);
    return json;
  }

  int id = 0;
  RecalibrationRequest request;
  std::vector<std::string> names;
  std::shared_ptr<Call> call;
  std::vector<Member> members;  // as they were at the launch; not changed while the worker runs
  std::string state = "waiting";
  std::string text = "waiting for another recalibration to end";
  Json progress = Json::object();
  Json report;
};

// NOLINTNEXTLINE(bugprone-exception-escape): an empty Json allocates nothing
struct Recalibrator::Outcome {
  Json report;
  std::map<NetworkPtr, NetworkPtr> replacements;  // by configured model
  std::string error;
};

namespace {

std::string progress_line(const Json& progress) {
  std::string line = fmt::format("{}: {} of {}", progress.value("stage", ""), progress.value("done", 0),
                                 progress.value("total", 0));
  if (progress.contains("seconds_left"))
    line += fmt::format(", {:.0f} s left", progress.value("seconds_left", 0.0));
  return line;
}

}  // namespace

void Recalibrator::start(const std::string& stream, const RecalibrationRequest& request,
                         std::shared_ptr<Call> call) {
  if (!ledger_.damage().empty()) fail("{}", ledger_.damage());
  const NetworkPtr configured = host_.stream(stream)->configured_network();
  const auto run = std::make_shared<Run>(Run{++runs_, request, {stream}, std::move(call)});
  for (const auto& other : host_.streams()) {
    const NetworkPtr theirs = other->configured_network();
    if (request.together && other->name() != stream && theirs && theirs->version() == configured->version()) {
      run->names.push_back(other->name());
    }
  }
  // The same streams give the same model, whichever of them was named.
  std::ranges::sort(run->names);
  for (const std::string& name : run->names) {
    if (is_busy_with(name)) fail("\"{}\" is being recalibrated already. Wait for that to end", name);
  }
  for (const std::string& name : run->names) latest_[name] = run;
  if (run->call) run->call->progress(run->text);
  queue_.push_back(run);
  tick();
}

void Recalibrator::tick() {
  if (queue_.empty()) return;
  const RunPointer run = queue_.front();
  if (run->state == "waiting") {
    try {
      launch(run);
    } catch (const std::exception& error) {
      end(*run, "failed", error.what());
    }
  } else if (run->call && run->call->abandoned()) {
    worker_.request_stop();
  }
}

void Recalibrator::launch(const RunPointer& run) {
  std::vector<std::shared_ptr<Stream>> streams;
  for (const std::string& name : run->names) {
    const auto& stream = streams.emplace_back(host_.stream(name));
    run->members.push_back({stream, stream->configured_network(), stream->network()});
    if (run->members.back().configured->version() != run->members.front().configured->version()) {
      fail("\"{}\" was given another model meanwhile", name);
    }
  }
  const Json order = make_order(host_, streams, run->request);
  if (!run->request.dry_run) ledger_.note_attempt(run->names);
  worker_ = std::jthread([this, run, order](const std::stop_token& stop) {
    host_.post([this, run, outcome = work(run, order, stop)] { conclude(*run, outcome); });
  });
  run->state = "running";
  run->text = run->request.automatic ? "recalibrating, because of what the audit found" : "recalibrating";
  if (run->call) run->call->progress(run->text);
  announce(*run, "recalibrating", Severity::info);
}

// On the worker.
Recalibrator::Outcome Recalibrator::work(const RunPointer& run, const Json& order,
                                         const std::stop_token& stop) const {
  const auto pass_on = [&](const Json& progress) {
    host_.post([run, progress] {
      run->progress = progress;
      if (run->call) run->call->progress(progress_line(progress));
    });
  };
  Outcome outcome;
  try {
    outcome.report = run_child(order, pass_on, stop);
    if (outcome.report.at("verdict") != "accepted" || run->request.dry_run) return outcome;
    for (const Run::Member& member : run->members) {
      NetworkPtr& replacement = outcome.replacements[member.configured];
      if (!replacement) replacement = files_.load(outcome.report.at("version"), member.configured);
    }
  } catch (const std::exception& error) {
    outcome.error = error.what();
  }
  return outcome;
}

void Recalibrator::conclude(Run& run, const Outcome& outcome) {
  run.report = outcome.report;
  std::string state;
  std::string text;
  try {
    if (run.call && run.call->abandoned()) fail("it was cancelled");
    if (!outcome.error.empty()) fail("{}", outcome.error);
    const std::string version = run.report.value("version", "");
    state = run.report.at("verdict");
    if (state == "refused") {
      text = "the model stays as it is: " + run.report.value("reason", "");
    } else if (state == "unchanged") {
      text = fmt::format("these frames give version {}, which is running already", version);
    } else if (run.request.dry_run) {
      state = "would_swap";
      text = fmt::format("version {} would be swapped in", version);
    } else {
      swap_in(run, outcome);
      state = "swapped";
      text = fmt::format("version {} is running now", version);
    }
  } catch (const std::exception& error) {
    state = "failed";
    text = error.what();
  }
  end(run, state, text);
}

// The ledger comes first: after a crash between the two, the daemon starts on the accepted model.
void Recalibrator::swap_in(const Run& run, const Outcome& outcome) {
  const std::string version = outcome.report.at("version");
  std::vector<std::string> changing;
  for (size_t i = 0; i < run.names.size(); ++i) {
    const auto stream = host_.stream(run.names[i]);
    if (stream->network()->version() != run.members[i].running->version() ||
        stream->configured_network()->version() != run.members[i].configured->version()) {
      fail("the model of \"{}\" was changed meanwhile", run.names[i]);
    }
    if (stream->network()->version() != version) changing.push_back(run.names[i]);
  }
  ledger_.add(changing, run.members.front().configured->version(), version);
  for (size_t i = 0; i < run.names.size(); ++i) {
    host_.stream(run.names[i])->swap_model(outcome.replacements.at(run.members[i].configured));
  }
}

void Recalibrator::end(Run& run, const std::string& state, const std::string& text) {
  run.state = state;
  run.text = state == "failed" ? "recalibration failed, and the model stays as it is: " + text : text;
  const Severity severity = state == "failed"    ? Severity::error
                            : state == "refused" ? Severity::warning
                                                 : Severity::info;
  announce(run, "recalibration", severity);
  run.members.clear();
  queue_.pop_front();
  remove_unused_versions();
  if (const auto call = std::exchange(run.call, nullptr)) call->finish(run.to_json(true));
}

void Recalibrator::announce(const Run& run, const std::string& event, Severity severity) const {
  Json details{{"id", run.id}, {"state", run.state}, {"automatic", run.request.automatic}};
  if (run.report.contains("version")) details["version"] = run.report["version"];
  for (const Run::Member& member : run.members) {
    if (const auto stream = member.stream.lock()) stream->publish_event(event, severity, run.text, details);
  }
}

bool Recalibrator::is_busy_with(const std::string& stream) const {
  const auto run = latest_.find(stream);
  return run != latest_.end() && std::ranges::count(queue_, run->second) > 0;
}

Json Recalibrator::state_of(const std::string& stream, bool with_report) const {
  const auto run = latest_.find(stream);
  return run == latest_.end() ? Json{{"state", "none"}} : run->second->to_json(with_report);
}

void Recalibrator::remove_unused_versions() {
  const bool running = !queue_.empty() && queue_.front()->state == "running";
  if (!running && ledger_.damage().empty()) files_.remove_all_but(ledger_.versions_in_use());
}

}  // namespace spotter::daemon
