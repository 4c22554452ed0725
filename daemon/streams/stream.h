#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/json/json_file.h"
#include "daemon/config/config.h"
#include "daemon/log/log.h"
#include "daemon/streams/models.h"
#include "daemon/streams/outlet.h"
#include "daemon/streams/scheduler.h"
#include "daemon/streams/stream_status.h"

namespace spotter::daemon {

// A frame whose labels have just been published. The references last for the call; copy what must be kept.
struct ServedFrame {
  const pipeline::Frame& frame;
  const pipeline::Workspace&
      workspace;                       // its network(), its served() input, and decode() below the thresholds
  const pipeline::LabelPath& path;     // its selection() holds the stream's thresholds
  const pipeline::Findings& findings;  // as published
  std::int64_t seq;
  bool live;
};

class FrameObserver {
 public:
  virtual ~FrameObserver() = default;
  // Runs on a worker for each frame of the stream, in order and one at a time, and holds up the next message.
  virtual void observe(const ServedFrame& served) = 0;
};

// What the streams of a daemon have in common. It outlives them.
struct StreamContext {
  Scheduler& scheduler;
  Models& models;
  Outlet& outlet;
};

class Stream;

// Passes a cascade's crops to the stream of its stage, which the roster sets before the first frame.
class StageLink final : public pipeline::Stage {
 public:
  Answer classify(const pipeline::Frame& crop) override;
  NetworkPtr network() const override;

  std::string name;
  std::shared_ptr<Stream> stream;

 private:
  std::vector<pipeline::Label> labels_;
};

// What a stream runs with, loaded and checked beforehand so that taking it on cannot fail.
struct StreamSetup {
  StreamConfig config;
  NetworkPtr configured;
  std::shared_ptr<ServedModel> model;              // null: the one that is running
  std::shared_ptr<pipeline::LabelPath> path;       // null: the one that is running
  std::vector<std::shared_ptr<StageLink>> stages;  // of `path`
  std::string failure;                             // if set, the stream cannot run
};

// One source's frames on their way to messages. Several may be on workers at once, and their messages leave
// in order. Any thread may call any function, except those under "for the service".
class Stream final : public Scheduler::Client, public std::enable_shared_from_this<Stream> {
 public:
  Stream(std::string name, std::int64_t first_seq, const StreamContext& context);
  ~Stream() override;

  const std::string& name() const { return name_; }
  StreamConfig config() const;
  StreamStatus status() const;
  // The model that the next frame will run on, and the one that the configuration names. Both are null if
  // that could not be loaded.
  NetworkPtr network() const;
  NetworkPtr configured_network() const;

  // Changes the model between two frames, keeping tracks and `seq`. It must have the same classes.
  void swap_model(const NetworkPtr& network);
  void add_observer(std::shared_ptr<FrameObserver> observer);
  // For `status`, the heartbeat and the metrics.
  void set_audit(std::string state, std::string reason);
  // `details` is an object, whose keys stand beside the event's own. The text is logged too.
  void publish_event(const std::string& event, Severity severity, const std::string& text,
                     const Json& details);

  // For a stage: labels one crop, and gives the model that did. The crops come one at a time.
  NetworkPtr label_crop(const pipeline::Frame& crop, std::vector<pipeline::Label>& labels);
  // False once the file of its script has changed.
  bool is_current() const;

  // For the service. A setup with another source, or for a failed stream, makes it wait for start() again.
  void take_on(StreamSetup setup);
  void remove_observers();
  // A stage shows the state of the stream whose crops it gets.
  void serve_as_stage_of(const std::shared_ptr<Stream>& parent);
  // Opens the source if the stream is waiting, and has a subscriber or has waited long enough for one.
  void start_if_due(bool subscribed);
  // Publishes no labels afterwards. Closing takes a moment; stop many streams first, and then close each.
  void stop();
  void close();

  bool take_turn() override;

 private:
  // What a frame runs with. It keeps the one that was current when it was taken.
  struct Recipe {
    std::shared_ptr<ServedModel> model;
    std::shared_ptr<pipeline::LabelPath> path;
    std::vector<std::shared_ptr<FrameObserver>> observers;
  };
  struct Job;

  Job* take_job();
  void infer(Job& job);
  void finish_in_order(Job& job);
  void conclude(Job& job);
  bool publish_labels(const Job& job, const pipeline::Findings& findings);
  void publish_events(const pipeline::Findings& findings);
  void announce_model(const pipeline::Network& network);
  void change_path(const std::shared_ptr<pipeline::LabelPath>& path);
  void report_error(const std::string& cause);
  void report(const pipeline::SourceEvent& event);
  void send_event(const std::string& event, Severity severity, const std::string& text, const Json& details);
  std::unique_ptr<pipeline::Source> release_source();
  Recipe& new_recipe();

  const std::string name_;
  const StreamContext context_;

  // Guards the rest. It is held while publishing, so that messages leave in the order of `seq`.
  mutable std::mutex mutex_;
  StreamConfig config_;
  NetworkPtr configured_;
  std::shared_ptr<const Recipe> recipe_;
  std::shared_ptr<pipeline::LabelPath> last_path_;  // of the last frame; it belongs to whoever concludes
  std::weak_ptr<Stream> parent_;
  std::unique_ptr<pipeline::Source> source_;
  Clock::time_point waiting_since_;
  double patience_s_ = 0;
  std::int64_t epoch_ = 0;                 // of the last frame
  std::int64_t first_epoch_ = 0;           // of the present source
  std::int64_t first_seq_ = 0;             // likewise
  std::deque<std::unique_ptr<Job>> jobs_;  // taken and not yet published, the oldest first
  bool concluding_ = false;
  bool stopped_ = false;
  Clock::time_point quiet_until_;  // errors are reported once a minute
  StreamStatus status_;            // its `source` counts only those that were released
  wire::LabelMessage message_;     // kept for its memory
};

}  // namespace spotter::daemon
