#include "daemon/service/meter.h"

#include <algorithm>
#include <ctime>

namespace spotter::daemon {
namespace {

constexpr std::chrono::seconds kSampleInterval{1};
constexpr size_t kSamplesKept = 11;

}  // namespace

void Meter::sample(const Streams& streams) {
  const auto now = Clock::now();
  if (!samples_.empty() && now < samples_.back().time + kSampleInterval) return;
  Sample& sample = samples_.emplace_back(Sample{now, static_cast<double>(std::clock()) / CLOCKS_PER_SEC});
  for (const auto& stream : streams) {
    const StreamStatus status = stream->status();
    Counts& counts = sample.streams[stream->name()];
    counts = {status.stages[kTotal].count(), status.source.dropped};
    std::ranges::transform(status.stages, counts.stage_s.begin(), &Histogram::sum);
  }
  if (samples_.size() > kSamplesKept) samples_.pop_front();
}

Rates Meter::rates(const std::string& stream) const {
  if (samples_.empty() || !samples_.back().streams.contains(stream)) return {};
  const Sample& last = samples_.back();
  // The stream may be younger than the oldest sample, or have been removed and added again.
  const Sample* first = &last;
  for (size_t i = samples_.size(); i-- > 0;) {
    const Sample& older = samples_[i];
    const auto counts = older.streams.find(stream);
    if (counts == older.streams.end() || counts->second.frames > first->streams.at(stream).frames) break;
    first = &older;
  }
  if (first == &last) return {};
  const Counts& from = first->streams.at(stream);
  const Counts& to = last.streams.at(stream);
  const double span = seconds(last.time - first->time);
  const std::int64_t frames = to.frames - from.frames;
  Rates rates{.fps = frames / span, .dropped_fps = (to.dropped - from.dropped) / span};
  for (size_t stage = 0; stage < rates.stage_s.size() && frames > 0; ++stage) {
    rates.stage_s[stage] = (to.stage_s[stage] - from.stage_s[stage]) / frames;
  }
  rates.busy_workers =
      rates.fps * (rates.stage_s[kPrepare] + rates.stage_s[kInfer] + rates.stage_s[kConclude]);
  return rates;
}

Load Meter::load(int workers) const {
  if (samples_.size() < 2) return {};
  Load load;
  double busy_workers = 0;
  for (const auto& [name, counts] : samples_.back().streams) {
    const Rates stream = rates(name);
    load.fps += stream.fps;
    load.wanted_fps += stream.fps + stream.dropped_fps;
    load.overloaded |= stream.overloaded();
    busy_workers += stream.busy_workers;
  }
  load.busy_cores = (samples_.back().cpu_s - samples_.front().cpu_s) /
                    seconds(samples_.back().time - samples_.front().time);
  // Decoders run beside the workers, so either the cores or the workers may be what runs out first.
  const double share =
      std::clamp(std::max(load.busy_cores / usable_cores(), busy_workers / workers), 1e-6, 1.0);
  load.fit_fps = load.overloaded ? load.fps : load.fps / share;
  return load;
}

}  // namespace spotter::daemon
