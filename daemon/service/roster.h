#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/extension/extension.h"

namespace spotter::daemon {

using Streams = std::vector<std::shared_ptr<Stream>>;

// Null if there is none.
std::shared_ptr<Stream> find_stream(const Streams& streams, const std::string& name);

// The extensions of a service. One that throws is logged, and the others go on.
struct Extensions {
  void each(const std::function<void(Extension&)>& call) const;

  std::vector<std::unique_ptr<Extension>> all;
};

// The names of the streams that a reload touched.
struct RosterChanges {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;
};

// The streams that run, in the order of the configuration. The service's thread uses it.
class Roster {
 public:
  Roster(const StreamContext& context, const Extensions& extensions)
      : context_(context), extensions_(extensions) {}

  const Streams& streams() const { return streams_; }

  // Makes the streams those of `setups`, and leaves alone each that is already as its setup says.
  RosterChanges apply(std::vector<StreamSetup> setups);
  void close_all();

 private:
  void retire(const Streams& leaving);
  void take_on(const std::shared_ptr<Stream>& stream, StreamSetup setup);
  void detach(const std::shared_ptr<Stream>& stream);

  StreamContext context_;
  const Extensions& extensions_;
  Streams streams_;
  std::map<std::string, std::int64_t> next_seq_;  // of removed streams, in case they come back
};

}  // namespace spotter::daemon
