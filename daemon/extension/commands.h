#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/object_reader.h"

namespace spotter::daemon {

// A request that awaits its answer. Any thread may call any function. The first answer counts, and a call
// that is dropped without one fails.
class Call {
 public:
  // One line for the person who waits, such as "12 of 50 frames". It replaces the last.
  void progress(std::string text);
  void finish(const Json& result);
  void refuse(const std::string& error);
  // The client has gone, as after Ctrl-C.
  bool abandoned() const;

  // For whoever passes the request on.
  std::optional<std::string> answer() const;
  std::string progress_message() const;
  void abandon();

 private:
  void settle(const Json& answer);

  mutable std::mutex mutex_;  // guards the rest
  std::string progress_;
  std::optional<std::string> answer_;
  bool abandoned_ = false;
};

// What the control socket can be asked. A request is {"command": NAME, ...}, and its answer is
// {"ok": true, "result": ...} or {"ok": false, "error": TEXT}.
//
// Handlers run on the service's thread and must be quick; what they throw becomes the answer. No request may
// name a file: results go back in the answer, and the client writes them with its own rights.
class Commands {
 public:
  using Handler = std::function<Json(ObjectReader& request)>;
  using LateHandler = std::function<void(ObjectReader& request, const std::shared_ptr<Call>& call)>;

  // A request with a key that is not among `keys` is refused before the handler runs.
  void add(const std::string& name, std::vector<std::string> keys, Handler handler);
  // For a command that keeps the call and answers later.
  void add_late(const std::string& name, std::vector<std::string> keys, LateHandler handler);

  // Returns whether the client has asked for progress messages, with "progress": true.
  bool dispatch(std::string_view request, const std::shared_ptr<Call>& call) const;

 private:
  struct Entry {
    std::vector<std::string> keys;
    LateHandler handler;
  };
  const Entry& entry_for(ObjectReader& request) const;

  std::map<std::string, Entry> entries_;
};

}  // namespace spotter::daemon
