#include "daemon/service/roster.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace spotter::daemon {
namespace {

bool differs(const Stream& stream, const StreamSetup& setup) {
  return setup.model || setup.path || stream.config() != setup.config ||
         stream.status().state == StreamState::failed;
}

}  // namespace

std::shared_ptr<Stream> find_stream(const Streams& streams, const std::string& name) {
  const auto found = std::ranges::find(streams, name, &Stream::name);
  return found == streams.end() ? nullptr : *found;
}

void Extensions::each(const std::function<void(Extension&)>& call) const {
  for (const auto& extension : all) log_failure([&] { call(*extension); });
}

RosterChanges Roster::apply(std::vector<StreamSetup> setups) {
  RosterChanges changes;
  Streams leaving;
  for (const auto& stream : streams_) {
    const auto stays = [&](const StreamSetup& setup) { return setup.config.name == stream->name(); };
    if (std::ranges::none_of(setups, stays)) leaving.push_back(stream);
  }
  retire(leaving);
  for (const auto& stream : leaving) {
    stream->publish_event("removed", Severity::info, "removed from the configuration", {});
    next_seq_[stream->name()] = stream->status().messages;
    changes.removed.push_back(stream->name());
  }

  const Streams before = std::exchange(streams_, {});
  std::vector<size_t> touched;
  for (const StreamSetup& setup : setups) {
    const std::string& name = setup.config.name;
    std::shared_ptr<Stream> stream = find_stream(before, name);
    if (!stream || differs(*stream, setup)) {
      touched.push_back(streams_.size());
      (stream ? changes.changed : changes.added).push_back(name);
    }
    if (!stream) {
      const auto earlier = next_seq_.extract(name);
      stream = std::make_shared<Stream>(name, earlier ? earlier.mapped() : 0, context_);
    }
    streams_.push_back(std::move(stream));
  }
  // A stream's next frame may need its stages.
  std::stable_partition(touched.begin(), touched.end(),
                        [&](size_t index) { return setups[index].config.is_stage; });
  for (const size_t index : touched) take_on(streams_[index], std::move(setups[index]));
  return changes;
}

void Roster::close_all() {
  retire(streams_);
  context_.scheduler.wait_until_idle();
}

void Roster::retire(const Streams& leaving) {
  for (const auto& stream : leaving) stream->stop();
  for (const auto& stream : leaving) {
    stream->close();
    detach(stream);
  }
}

void Roster::take_on(const std::shared_ptr<Stream>& stream, StreamSetup setup) {
  detach(stream);
  for (const auto& link : setup.stages) {
    link->stream = find_stream(streams_, link->name);
    link->stream->serve_as_stage_of(stream);
  }
  stream->take_on(std::move(setup));
  if (stream->network()) extensions_.each([&](Extension& extension) { extension.attach(stream); });
}

void Roster::detach(const std::shared_ptr<Stream>& stream) {
  stream->remove_observers();
  if (stream->network()) extensions_.each([&](Extension& extension) { extension.detach(stream); });
}

}  // namespace spotter::daemon
