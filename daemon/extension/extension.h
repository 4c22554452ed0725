#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/config/config.h"
#include "daemon/extension/commands.h"
#include "daemon/extension/metrics.h"
#include "daemon/extension/output.h"
#include "daemon/extension/routes.h"
#include "daemon/streams/stream.h"

namespace spotter::daemon {

// The service, as an extension sees it. Call it on the service's thread, unless a function says otherwise.
class Host {
 public:
  virtual ~Host() = default;

  virtual const Config& config() const = 0;
  virtual const std::vector<std::shared_ptr<Stream>>& streams() const = 0;
  // Throws, for the user, if there is no such stream or it has no model.
  virtual std::shared_ptr<Stream> stream(const std::string& name) const = 0;

  virtual Json status() = 0;
  virtual std::string metrics() = 0;
  // Starts a command as the control socket would. Its answer() may come later.
  virtual std::shared_ptr<Call> dispatch(std::string_view request) = 0;
  // A folder of the stream's own under state_dir. It may not exist yet. Any thread may ask.
  virtual std::filesystem::path stream_folder(const std::string& name) const = 0;

  // From any thread: runs `task` on the service's thread soon, and logs what it throws. Dropped once the
  // service is stopping.
  virtual void post(std::function<void()> task) = 0;
};

// A part of the daemon beside the main job. Its functions run on the service's thread, which also sends the
// heartbeat, so they must be quick; what they throw is logged. It is made after the state folder is locked,
// and destroyed after every stream is detached and no observer runs any more.
class Extension {
 public:
  virtual ~Extension() = default;

  // Each is called once, at the start. The output may be the extension itself.
  virtual void add_commands(Commands&) {}
  virtual void add_routes(Routes&) {}
  virtual Output* output() { return nullptr; }

  // At the start and after each accepted reload, before streams are attached.
  virtual void configure(const Config&) {}

  // The model that a stream runs when it starts, or when a reload finds that its configured model has
  // changed. This alone runs on another thread, and may be slow.
  virtual NetworkPtr choose_model(const StreamConfig&, NetworkPtr configured) { return configured; }

  // Before the first frame of a stream that has a model. A reload that changes the stream detaches it and
  // attaches it again. Detaching ends its observers, though frames under way may still reach them.
  virtual void attach(const std::shared_ptr<Stream>&) {}
  virtual void detach(const std::shared_ptr<Stream>&) {}

  // About ten times a second.
  virtual void tick() {}

  // These add to the stream's object in `status`, and to the whole.
  virtual void describe(const Stream&, Json&) {}
  virtual void describe_service(Json&) {}
  virtual void add_metrics(Metrics&) {}
};

// Gives null if the configuration has no use for the extension.
using MakeExtension = std::unique_ptr<Extension> (*)(Host&);

}  // namespace spotter::daemon
