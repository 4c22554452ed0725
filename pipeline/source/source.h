#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "pipeline/frame/frame.h"
#include "pipeline/source/source_options.h"

namespace spotter::pipeline {

struct SourceEvent {
  enum class Kind {
    up,      // comes before the first frame, and before the first after each `down`
    down,    // a live source is lost, or absent at the start; once for each outage
    ended,   // final: every frame has been handed out
    failed,  // final
  };
  Kind kind = Kind::up;
  std::string reason;  // for `down` and `failed`: the cause and the cure, free of credentials
};

using SourceItem = std::variant<Frame, SourceEvent>;

struct SourceCounts {
  std::int64_t decoded = 0;
  std::int64_t dropped = 0;  // replaced by a newer frame before anybody took them
  std::int64_t skipped = 0;  // left out for max_fps
  std::int64_t reconnects = 0;
};

// Decodes a file or a camera on threads of its own. A file waits for its reader and loses nothing. A live
// source drops the frames that its reader is too slow for, and reconnects. Any thread may call any function.
class Source {
 public:
  // Returns at once. Throws for what can be known without opening the source, as check_source() does.
  // `on_item` is called when there is something new for poll(). It runs on the source's threads with no lock
  // held, possibly before the constructor returns, and must neither block nor destroy the source.
  explicit Source(SourceOptions options, std::function<void()> on_item = {});
  // Takes a fraction of a second, also in mid-connect. `on_item` is not called afterwards.
  ~Source();

  // The next frame or event, in order, or nothing if none is waiting.
  std::optional<SourceItem> poll();

  // Waits for the next frame, and gives nothing at the end or after stop(). Throws if the source fails.
  // `on_event` hears of `up` and `down`.
  std::optional<Frame> next(const std::function<void(const SourceEvent&)>& on_event = {});

  // Begins to shut down, without waiting, and wakes next(). Stop many sources before destroying them.
  void stop();

  // Whether frames that nobody takes are dropped. For HTTP and pipelines it is known with the first frame.
  bool live() const;
  SourceCounts counts() const;
  // For progress and for saved video: known with the first frame, and 0 where the source does not say.
  std::int64_t duration_ns() const;
  double frame_rate() const;

 private:
  class Runner;
  std::unique_ptr<Runner> runner_;
};

// Throws for a missing file, an unknown scheme, a missing plug-in or a pipeline that does not parse. It
// opens no connection.
void check_source(const SourceOptions& options);

// The file that the options name, or an empty path if they name something else.
std::filesystem::path source_file(const SourceOptions& options);

}  // namespace spotter::pipeline
