#include "pipeline/source/source.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <random>
#include <thread>
#include <utility>

#include "common/error.h"
#include "pipeline/source/download.h"
#include "pipeline/source/playback.h"

namespace spotter::pipeline {
namespace {

using Clock = Playback::Clock;
using Seconds = std::chrono::duration<double>;

// Between the starts of two attempts. The longest keeps a camera's return within a few seconds.
constexpr Seconds kFirstRetry{0.25};
constexpr Seconds kLongestRetry{2};
// Data may flow for this long without a frame, since some cameras send few key frames.
constexpr Seconds kLongestKeyFrameGap{30};
// A looping still image has no pace of its own.
constexpr Seconds kShortestPacedLoop{0.1};
// After a drop, only the newest frame waits until so many have come without another.
constexpr int kStrictFrames = 20;

Clock::time_point after(Clock::time_point start, Seconds delay) {
  return start + std::chrono::duration_cast<Clock::duration>(delay);
}

bool is_frame(const SourceItem& item) { return std::holds_alternative<Frame>(item); }

template <typename Work>
auto naming_source(const SourceOptions& options, const Work& work) {
  return in_context(printable_location(options.location), work);
}

}  // namespace

// Plays the source again and again on a thread of its own, and holds what the reader has not taken yet.
class Source::Runner final : Playback::Listener {
 public:
  Runner(SourceOptions options, std::function<void()> on_item)
      : options_(std::move(options)), location_(options_), on_item_(std::move(on_item)) {
    facts_.endless = location_.kind != Location::Kind::file && location_.kind != Location::Kind::pipeline;
    thread_ = std::thread([this] { supervise(); });
  }

  ~Runner() {
    stop();
    thread_.join();
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for_supervisor_.notify_all();
    for_reader_.notify_all();
    for_decoder_.notify_all();
  }

  std::optional<SourceItem> take(bool wait) {
    std::unique_lock lock(mutex_);
    if (wait) for_reader_.wait(lock, [&] { return !items_.empty() || over_ || stopping_; });
    if (items_.empty() || stopping_) return std::nullopt;
    std::optional<SourceItem> item = std::move(items_.front());
    items_.pop_front();
    for_decoder_.notify_one();
    return item;
  }

  bool live() const { return facts().endless || options_.realtime; }

  StreamFacts facts() const {
    const std::lock_guard lock(mutex_);
    return facts_;
  }

  SourceCounts counts() const {
    const std::lock_guard lock(mutex_);
    return counts_;
  }

 private:
  void supervise() {
    for (Seconds retry = kFirstRetry;;) {
      const auto start = Clock::now();
      Ending ending = play_once();
      if (ending.kind == Ending::Kind::needs_download && !started_) ending = play_copy();
      std::unique_lock lock(mutex_);
      if (stopping_) return;
      if (Clock::now() > after(start, kLongestRetry) && started_) retry = kFirstRetry;
      Seconds pause{0};
      if (ending.kind == Ending::Kind::hardware_refused && options_.hardware_decoding && !started_) {
        options_.hardware_decoding = false;
      } else if (should_reconnect(ending)) {
        if (state_ != State::down) announce(lock, {SourceEvent::Kind::down, explain(ending)});
        // Jitter keeps the cameras behind one switch from all calling at the same moment.
        pause = retry * std::uniform_real_distribution(0.5, 1.0)(random_);
        retry = std::min(2 * retry, kLongestRetry);
      } else if (ending.kind != Ending::Kind::finished || !started_) {
        return announce(lock, {SourceEvent::Kind::failed, explain(ending)});
      } else if (!options_.loop) {
        return announce(lock, {SourceEvent::Kind::ended});
      } else if (options_.realtime) {
        pause = kShortestPacedLoop;
      }
      if (started_) ++epoch_;
      if (for_supervisor_.wait_until(lock, after(start, pause), [&] { return stopping_; })) return;
    }
  }

  bool should_reconnect(const Ending& ending) const {
    if (!facts_.endless || !options_.reconnect) return false;
    return was_up_ || (options_.wait_at_start && ending.kind != Ending::Kind::hopeless);
  }

  std::string explain(const Ending& ending) const {
    std::string reason = ending.reason;
    if (ending.kind == Ending::Kind::finished) {
      reason =
          started_ ? "the camera ended the stream" : "it ends before its first frame. Check that it is whole";
    }
    return printable_location(options_.location) + ": " + location_.scrub(reason);
  }

  Ending play_once() {
    std::unique_lock lock(mutex_);
    ending_.reset();
    started_ = false;
    lock.unlock();
    try {
      Playback playback(location_, options_, *this);
      const bool has_live_source = playback.start();
      lock.lock();
      facts_.endless |= has_live_source;
      Ending ending = watch(playback, lock);
      // A demuxer may also just give up where it cannot jump to the file's index.
      const bool gave_up = ending.kind == Ending::Kind::finished && !started_ && !stopping_;
      lock.unlock();
      if (gave_up && playback.is_http_file()) ending.kind = Ending::Kind::needs_download;
      on_end(ending);  // releases a decoder that waits for room
      return ending;
    } catch (const std::exception& error) {
      return {Ending::Kind::hopeless, error.what()};
    }
  }

  // From now on the source is a file.
  Ending play_copy() try {
    copy_ = download(location_, options_, [this] {
      const std::lock_guard lock(mutex_);
      return stopping_;
    });
    location_.kind = Location::Kind::file;
    location_.target = fmt::format("/proc/self/fd/{}", copy_.get());
    std::unique_lock lock(mutex_);
    facts_.endless = false;
    lock.unlock();
    return play_once();
  } catch (const std::exception& error) {
    return {Ending::Kind::broken, error.what()};
  }

  // Waits for the playback's end. A dead camera may also just fall silent.
  Ending watch(const Playback& playback, std::unique_lock<std::mutex>& lock) {
    const Seconds shortest{std::min(options_.connect_timeout_s, options_.silence_timeout_s)};
    while (!stopping_ && !ending_) {
      if (!facts_.endless) {
        for_supervisor_.wait(lock);
        continue;
      }
      const double patience = started_ ? options_.silence_timeout_s : options_.connect_timeout_s;
      const auto deadline = after(playback.last_heard(), Seconds(patience));
      const auto now = Clock::now();
      if (now >= deadline) {
        return {Ending::Kind::broken,
                started_ ? fmt::format("silent for {} s", patience)
                         : fmt::format("no video within {} s. Check the address, and that the camera is on",
                                       patience)};
      }
      if (now >= after(playback.last_decoded(), kLongestKeyFrameGap + Seconds(patience))) {
        return {Ending::Kind::broken, "data arrives, but no frame can be decoded from it"};
      }
      for_supervisor_.wait_until(lock, std::min(deadline, after(now, shortest)));
    }
    return ending_.value_or(Ending{});
  }

  void announce(std::unique_lock<std::mutex>& lock, SourceEvent event) {
    state_ = event.kind == SourceEvent::Kind::up ? State::up : State::down;
    over_ = event.kind == SourceEvent::Kind::ended || event.kind == SourceEvent::Kind::failed;
    deliver(lock, std::move(event));
  }

  void deliver(std::unique_lock<std::mutex>& lock, SourceItem item) {
    items_.push_back(std::move(item));
    lock.unlock();
    for_reader_.notify_all();
    if (on_item_) on_item_();
    lock.lock();
  }

  void on_start(const StreamFacts& facts) override {
    std::unique_lock lock(mutex_);
    facts_ = facts;
    started_ = true;
    if (state_ == State::up) return;
    counts_.reconnects += std::exchange(was_up_, true);
    announce(lock, {SourceEvent::Kind::up});
  }

  void on_frame(Frame frame) override {
    std::unique_lock lock(mutex_);
    if (facts_.endless || options_.realtime) {
      drop_stale_frames();
    } else {
      // With the frame that waits here, a file is decoded two ahead of its reader.
      for_decoder_.wait(lock, [&] { return std::ranges::none_of(items_, is_frame) || stopping_ || ending_; });
    }
    if (stopping_) return;
    frame.stamp.index = counts_.decoded++;
    frame.stamp.epoch = epoch_;
    deliver(lock, std::move(frame));
  }

  // Workers are often all busy for a moment long before they are overloaded, so a reader that has been
  // keeping up may fall one frame behind.
  void drop_stale_frames() {
    const int tolerated = counts_.decoded >= strict_until_ ? 1 : 0;
    if (std::ranges::count_if(items_, is_frame) <= tolerated) return;
    counts_.dropped += static_cast<std::int64_t>(std::erase_if(items_, is_frame));
    strict_until_ = counts_.decoded + kStrictFrames;
  }

  void on_skip() override {
    const std::lock_guard lock(mutex_);
    ++counts_.decoded;
    ++counts_.skipped;
  }

  void on_end(Ending ending) override {
    const std::lock_guard lock(mutex_);
    if (!ending_) ending_ = std::move(ending);
    for_supervisor_.notify_all();
    for_decoder_.notify_all();
  }

  enum class State { connecting, up, down };

  SourceOptions options_;  // these three change only between playbacks
  Location location_;
  Descriptor copy_;
  const std::function<void()> on_item_;
  std::minstd_rand random_{std::random_device{}()};

  mutable std::mutex mutex_;  // guards all that follows
  std::condition_variable for_supervisor_;
  std::condition_variable for_reader_;
  std::condition_variable for_decoder_;
  std::deque<SourceItem> items_;
  StreamFacts facts_;
  SourceCounts counts_;
  State state_ = State::connecting;
  std::int64_t epoch_ = 0;
  std::int64_t strict_until_ = 0;  // a count of decoded frames
  std::optional<Ending> ending_;   // of the current playback
  bool started_ = false;           // the current playback has given a frame
  bool was_up_ = false;
  bool over_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

Source::Source(SourceOptions options, std::function<void()> on_item) {
  check_source(options);
  runner_ = std::make_unique<Runner>(std::move(options), std::move(on_item));
}

Source::~Source() = default;

std::optional<SourceItem> Source::poll() { return runner_->take(false); }

std::optional<Frame> Source::next(const std::function<void(const SourceEvent&)>& on_event) {
  while (auto item = runner_->take(true)) {
    if (auto* frame = std::get_if<Frame>(&*item)) return std::move(*frame);
    const auto& event = std::get<SourceEvent>(*item);
    if (event.kind == SourceEvent::Kind::failed) throw Error(event.reason);
    if (event.kind != SourceEvent::Kind::ended && on_event) on_event(event);
  }
  return std::nullopt;
}

void Source::stop() { runner_->stop(); }
bool Source::live() const { return runner_->live(); }
SourceCounts Source::counts() const { return runner_->counts(); }
std::int64_t Source::duration_ns() const { return runner_->facts().duration_ns; }
double Source::frame_rate() const { return runner_->facts().frame_rate; }

void check_source(const SourceOptions& options) {
  naming_source(options, [&] {
    const Location location(options);
    try {
      build_front_end(location, options);
    } catch (const Error& error) {
      throw Error(location.scrub(error.what()));
    }
  });
}

std::filesystem::path source_file(const SourceOptions& options) {
  const Location location = naming_source(options, [&] { return Location(options); });
  return location.kind == Location::Kind::file ? location.target : "";
}

}  // namespace spotter::pipeline
