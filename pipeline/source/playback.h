#pragma once

#include <gst/app/gstappsink.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include "pipeline/frame/frame.h"
#include "pipeline/source/ending.h"
#include "pipeline/source/front_end.h"
#include "pipeline/source/group_skipper.h"
#include "pipeline/source/rate_limit.h"

namespace spotter::pipeline {

// What a source turns out to be, known with its first frame.
struct StreamFacts {
  bool endless = false;  // a camera, as opposed to a file
  std::int64_t duration_ns = 0;
  double frame_rate = 0;
};

// One pass over a file, or one connection to a camera: a GStreamer pipeline from its start to its end.
class Playback {
 public:
  using Clock = std::chrono::steady_clock;

  // Called on GStreamer's threads.
  class Listener {
   public:
    virtual void on_start(const StreamFacts& facts) = 0;
    // May wait, but must return before the playback is destroyed. The stamp has its times only.
    virtual void on_frame(Frame frame) = 0;
    virtual void on_skip() = 0;
    // May come more than once; the first tells the cause.
    virtual void on_end(Ending ending) = 0;

   protected:
    ~Listener() = default;
  };

  Playback(const Location& location, const SourceOptions& options, Listener& listener);
  ~Playback();

  // Whether the pipeline has a source that GStreamer calls live.
  bool start();

  // Whether a server has named a file's size, which a camera does not.
  bool is_http_file() const;

  // When the source last answered or sent anything, and when a frame was last decoded.
  Clock::time_point last_heard() const { return last_heard_; }
  Clock::time_point last_decoded() const { return last_decoded_; }

 private:
  void connect_decodebin();
  void add_sink();
  void adopt_element(GstElement* element);
  void overhear_errors(GstElement* element);
  void take_pad(GstPad* pad);
  void hear(GstMessage* message);
  GstPadProbeReturn watch_sink(GstPadProbeInfo* info);
  GstPadProbeReturn thin_out(GstPad* decoder_input, GstBuffer* picture);
  bool is_unwanted(GstCaps* caps, GstBuffer* picture);
  void receive(GstSample* sample);
  StreamFacts facts(GstSample* sample) const;
  std::int64_t timestamp(GstSample* sample);

  const Location& location_;
  const SourceOptions& options_;
  Listener& listener_;
  FrontEnd front_;
  GstElement* converter_ = nullptr;
  std::atomic<Clock::time_point> last_heard_{Clock::now()};
  std::atomic<Clock::time_point> last_decoded_{Clock::now()};
  std::atomic<bool> has_live_source_{false};
  std::atomic<bool> is_playlist_{false};
  std::atomic<bool> decoder_lends_{false};
  std::atomic<bool> thinned_early_{false};
  std::mutex mutex_;  // guards unknown_type_
  std::optional<Ending> unknown_type_;

  // These belong to the thread that decodes.
  RateLimit rate_limit_;
  GroupSkipper group_skipper_{rate_limit_.period_ns()};
  Orientation orientation_;
  std::optional<StreamFacts> facts_;
  Clock::time_point first_frame_;
  std::optional<std::int64_t> origin_ns_;
  std::int64_t next_pts_ns_ = 0;
};

}  // namespace spotter::pipeline
