#include "daemon/extension/commands.h"

#include <cassert>
#include <nlohmann/json.hpp>

namespace spotter::daemon {
namespace {

std::string one_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

void Call::progress(std::string text) {
  const std::lock_guard lock(mutex_);
  progress_ = std::move(text);
}

void Call::finish(const Json& result) { settle({{"ok", true}, {"result", result}}); }
void Call::refuse(const std::string& error) { settle({{"ok", false}, {"error", error}}); }

void Call::settle(const Json& answer) {
  const std::lock_guard lock(mutex_);
  if (!answer_) answer_ = one_line(answer);
}

bool Call::abandoned() const {
  const std::lock_guard lock(mutex_);
  return abandoned_;
}

std::optional<std::string> Call::answer() const {
  const std::lock_guard lock(mutex_);
  return answer_;
}

std::string Call::progress_message() const {
  const std::lock_guard lock(mutex_);
  return one_line({{"progress", progress_}});
}

void Call::abandon() {
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
}

void Commands::add(const std::string& name, std::vector<std::string> keys, Handler handler) {
  add_late(name, std::move(keys), [handler = std::move(handler)](ObjectReader& request, const auto& call) {
    call->finish(handler(request));
  });
}

void Commands::add_late(const std::string& name, std::vector<std::string> keys, LateHandler handler) {
  assert(!entries_.contains(name));
  keys.emplace_back("progress");
  entries_[name] = {std::move(keys), std::move(handler)};
}

const Commands::Entry& Commands::entry_for(ObjectReader& request) const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  const Entry& entry = std::next(entries_.begin(), request.require("command").choice(names))->second;
  for (const std::string& key : entry.keys) request.find(key);
  return entry;
}

bool Commands::dispatch(std::string_view request, const std::shared_ptr<Call>& call) const {
  bool wants_progress = false;
  try {
    const Json document = parse_json(request);
    // The first pass refuses unknown keys, so that a misspelt request has no effect.
    ValueReader(document).object([&](ObjectReader& object) {
      entry_for(object);
      wants_progress = object.boolean("progress", false);
    });
    ValueReader(document).object([&](ObjectReader& object) { entry_for(object).handler(object, call); });
  } catch (const std::exception& error) {
    call->refuse(error.what());
  }
  return wants_progress;
}

}  // namespace spotter::daemon
