#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "clients/command/model/commands.h"
#include "clients/command/model/step_report.h"
#include "clients/command/model/timed_session.h"
#include "clients/command/output/output.h"
#include "common/files.h"

namespace spotter::clients {
namespace {

using RunTimes = std::vector<double>;  // the seconds of each step in one run

std::vector<RunTimes> time_runs(const CompiledModel& compiled, int threads, double seconds) {
  constexpr size_t kFewestRuns = 3;
  constexpr size_t kMostRuns = 5000;
  WorkerPool pool(threads);
  TimedSession session(compiled);
  std::vector<RunTimes> runs;
  for (const Stopwatch watch;
       runs.size() < kFewestRuns || (runs.size() < kMostRuns && watch.seconds() < seconds);) {
    session.run(&pool, runs.emplace_back(compiled.model->steps().size()));
  }
  return runs;
}

// The cost of one step, or of several together.
struct Cost {
  std::string name;
  int steps = 0;
  double milliseconds = 0;
  std::int64_t multiplications = 0;

  void add(const Cost& other) {
    steps += other.steps;
    milliseconds += other.milliseconds;
    multiplications += other.multiplications;
  }
  double gmac_per_second() const { return milliseconds > 0 ? multiplications / milliseconds / 1e6 : 0; }
};

class Profile {
 public:
  Profile(const std::vector<engine::StepInfo>& steps, const std::vector<RunTimes>& runs) : steps_(steps) {
    std::map<std::string, Cost> by_operation;
    for (size_t i = 0; i < steps.size(); ++i) {
      std::vector<double> seconds(runs.size());
      std::ranges::transform(runs, seconds.begin(), [i](const RunTimes& run) { return run[i]; });
      costs_.push_back({steps[i].name, 1, 1e3 * quantile(seconds, 0.5), steps[i].multiplications});
      total_.add(costs_[i]);
      if (!steps[i].conversion_reason.empty()) conversions_.add(costs_[i]);
      const std::string operation = fmt::format("{}, {}", steps[i].operation, steps[i].precision);
      by_operation.try_emplace(operation, Cost{operation}).first->second.add(costs_[i]);
    }
    for (const auto& entry : by_operation) operations_.push_back(entry.second);
    std::ranges::sort(operations_, std::greater(), &Cost::milliseconds);
  }

  // Every step in the order of execution, or the `top` slowest.
  std::vector<size_t> choose(std::optional<int> top) const {
    std::vector<size_t> order(steps_.size());
    std::iota(order.begin(), order.end(), 0);
    if (!top) return order;
    std::ranges::sort(order, std::greater(), [&](size_t i) { return costs_[i].milliseconds; });
    order.resize(std::min<size_t>(order.size(), *top));
    return order;
  }

  Json to_json(const std::vector<size_t>& chosen) const {
    Json json = {{"total_ms", total_.milliseconds},
                 {"conversions", conversions_.steps},
                 {"conversion_ms", conversions_.milliseconds},
                 {"layers", Json::array()},
                 {"operations", Json::array()}};
    for (const size_t i : chosen) {
      Json layer = {{"index", i}};
      layer.update(step_to_json(steps_[i]));
      layer.update(cost_to_json(costs_[i]));
      json["layers"].push_back(std::move(layer));
    }
    for (const Cost& cost : operations_) {
      Json operation = {{"name", cost.name}, {"steps", cost.steps}};
      operation.update(cost_to_json(cost));
      json["operations"].push_back(std::move(operation));
    }
    return json;
  }

  void print(const std::vector<size_t>& chosen) const {
    Table layers({">#", ">ms", ">Share", ">GMAC/s", "Operation", "Kernel", "Types", "Output", "Layer"});
    for (const size_t i : chosen) {
      const engine::StepInfo& step = steps_[i];
      auto cells = cost_cells(i, costs_[i]);
      cells.insert(cells.end(), {step.operation, step.kernel, step_types(step),
                                 engine::to_string(step.output_shape), step_label(step)});
      layers.add(std::move(cells));
    }
    Table sums({">Steps", ">ms", ">Share", ">GMAC/s", "Operation"});
    std::vector<Cost> rows = operations_;
    rows.insert(rows.end(), {conversions_, total_});
    for (const Cost& cost : rows) {
      auto cells = cost_cells(cost.steps, cost);
      cells.push_back(cost.name);
      sums.add(std::move(cells));
    }
    fmt::print("{}\n{}", layers.text(), sums.text());
  }

 private:
  double share(const Cost& cost) const {
    return total_.milliseconds > 0 ? cost.milliseconds / total_.milliseconds : 0;
  }

  Json cost_to_json(const Cost& cost) const {
    return {{"ms", cost.milliseconds}, {"share", share(cost)}, {"gmac_per_second", cost.gmac_per_second()}};
  }

  std::vector<std::string> cost_cells(size_t number, const Cost& cost) const {
    return {std::to_string(number), fmt::format("{:.3f}", cost.milliseconds),
            fmt::format("{:.1f}%", 100 * share(cost)),
            cost.multiplications > 0 ? fmt::format("{:.1f}", cost.gmac_per_second()) : ""};
  }

  const std::vector<engine::StepInfo>& steps_;
  std::vector<Cost> costs_;
  std::vector<Cost> operations_;
  Cost conversions_{"Reorders and conversions among these"};
  Cost total_{"Total"};
};

// The last runs, one after the other, in Chrome's trace event format.
Json chrome_trace(const std::vector<engine::StepInfo>& steps, std::span<const RunTimes> runs) {
  constexpr size_t kTracedRuns = 10;
  Json events = Json::array();
  double now = 0;
  const auto add_event = [&](const std::string& name, const std::string& category, double seconds,
                             Json details) {
    events.push_back({{"name", name},
                      {"cat", category},
                      {"ph", "X"},
                      {"ts", now * 1e6},
                      {"dur", seconds * 1e6},
                      {"pid", 1},
                      {"tid", 1},
                      {"args", std::move(details)}});
  };
  for (const RunTimes& run : runs.last(std::min(runs.size(), kTracedRuns))) {
    add_event("Frame", "frame", std::accumulate(run.begin(), run.end(), 0.0), Json::object());
    for (size_t i = 0; i < steps.size(); now += run[i++]) {
      add_event(steps[i].name, steps[i].operation, run[i], step_to_json(steps[i]));
    }
    now += 1e-6;  // keeps rounding from making frames overlap
  }
  return {{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}};
}

class ProfileCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("MODEL", path_, "A model card or an ONNX file").required();
    options.add("--seconds", seconds_, "How long to measure; each layer reports its median")
        .within(0.001, 3600);
    options.add("--threads", threads_, "Cores that share each layer").within(1, 1024);
    options.add("--top", top_, "List only the N slowest layers").within(0, 1e6);
    options.add("--trace", trace_, "Write a trace for Perfetto or chrome://tracing").shown_as("OUT.json");
    model_options_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const ModelFile file(path_, model_options_);
    file.refuse_overwriting(trace_);
    const CompiledModel compiled = compile(file);
    const auto& steps = compiled.model->steps();
    const std::vector<RunTimes> runs = time_runs(compiled, threads_, seconds_);
    if (!trace_.empty()) write_file_atomically(trace_, format_json(chrome_trace(steps, runs)));
    const Profile profile(steps, runs);
    if (json_) {
      Json report = {{"model", path_.string()},
                     {"precision", compiled.model->precision()},
                     {"isa", to_string(engine::best_isa())},
                     {"threads", threads_},
                     {"runs", runs.size()}};
      report.update(profile.to_json(profile.choose(top_)));
      print_json(report);
    } else {
      profile.print(profile.choose(top_));
      fmt::print("\nMedians of {} runs with {} on {} thread{}.\n", runs.size(), to_string(engine::best_isa()),
                 threads_, threads_ == 1 ? "" : "s");
    }
    return ExitStatus::done;
  }

 private:
  std::filesystem::path path_;
  double seconds_ = 1;
  int threads_ = 1;
  std::optional<int> top_;
  std::filesystem::path trace_;
  ModelOptions model_options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace spotter::clients
