#include <future>
#include <nlohmann/json.hpp>

#include "clients/command/model/commands.h"
#include "clients/command/model/timed_session.h"
#include "clients/command/output/output.h"

namespace spotter::clients {
namespace {

// Frames a second with a session on each thread, as many streams would run.
double measure_throughput(const CompiledModel& compiled, int threads, double seconds) {
  std::deque<TimedSession> sessions;
  for (int i = 0; i < threads; ++i) sessions.emplace_back(compiled);
  const Stopwatch watch;
  const auto work = [&](TimedSession* session) {
    int frames = 0;
    for (; frames == 0 || watch.seconds() < seconds; ++frames) session->run(nullptr);
    return frames / watch.seconds();
  };
  std::vector<std::future<double>> rates;
  rates.reserve(threads);
  for (TimedSession& session : sessions) rates.push_back(std::async(std::launch::async, work, &session));
  double total = 0;
  for (auto& rate : rates) total += rate.get();
  return total;
}

// The milliseconds of each frame when all threads share it, as a single stream would run.
std::vector<double> measure_latencies(const CompiledModel& compiled, int threads, double seconds) {
  WorkerPool pool(threads);
  TimedSession session(compiled);
  std::vector<double> latencies;
  for (const Stopwatch watch; latencies.empty() || watch.seconds() < seconds;) {
    latencies.push_back(1e3 * session.run(&pool));
  }
  return latencies;
}

class BenchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("MODEL", path_, "A model card or an ONNX file").required();
    options.add("--seconds", seconds_, "How long to measure throughput, and then latency")
        .within(0.001, 86400);
    options.add("--threads", threads_, "Cores to use").within(1, 1024);
    model_options_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const CompiledModel compiled = compile(ModelFile(path_, model_options_));
    const double fps = measure_throughput(compiled, threads_, seconds_);
    const std::vector<double> latencies = measure_latencies(compiled, threads_, seconds_);
    const std::int64_t multiplications = total_multiplications(*compiled.model);
    const Json report = {{"model", path_.string()},
                         {"precision", compiled.model->precision()},
                         {"isa", to_string(engine::best_isa())},
                         {"threads", threads_},
                         {"fps", fps},
                         {"latency_ms", quantile(latencies, 0.5)},
                         {"latency_min_ms", quantile(latencies, 0)},
                         {"latency_p99_ms", quantile(latencies, 0.99)},
                         {"multiplications", multiplications},
                         {"gmac_per_second", fps * multiplications / 1e9}};
    json_ ? print_json(report) : print(report);
    return ExitStatus::done;
  }

 private:
  void print(const Json& report) const {
    const auto number = [&](const char* key) { return report[key].get<double>(); };
    Table table({"", ""});
    table.add({"Model", path_.string()});
    table.add(
        {"Executed in", fmt::format("{} with {}, {} thread{}", report["precision"].get<std::string>(),
                                    to_string(engine::best_isa()), threads_, threads_ == 1 ? "" : "s")});
    table.add({"Throughput",
               fmt::format("{:.1f} frames/s, {:.1f} GMAC/s", number("fps"), number("gmac_per_second"))});
    table.add(
        {"Latency", fmt::format("{:.3f} ms median, {:.3f} least, {:.3f} at the 99th percentile",
                                number("latency_ms"), number("latency_min_ms"), number("latency_p99_ms"))});
    table.print();
  }

  std::filesystem::path path_;
  double seconds_ = 2;
  int threads_ = usable_cores();
  ModelOptions model_options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace spotter::clients
