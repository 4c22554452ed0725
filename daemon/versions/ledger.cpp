#include "daemon/versions/ledger.h"

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"
#include "common/json/object_reader.h"
#include "daemon/log/log.h"
#include "daemon/wire/messages.h"

namespace spotter::daemon {
namespace {

constexpr int kLedgerFormat = 1;
constexpr size_t kSwapsKept = 10;

double now_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Ledger::Swap read_swap(const ValueReader& value) {
  Ledger::Swap swap;
  value.object([&](ObjectReader& object) { swap = {object.text("time"), object.text("version")}; });
  if (!is_version(swap.version)) value.refuse("this names no version");
  return swap;
}

}  // namespace

bool is_version(std::string_view text) {
  return text.size() == 8 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Ledger::Ledger(std::filesystem::path file) : file_(std::move(file)) {
  try {
    if (std::filesystem::exists(file_)) read();
  } catch (const std::exception& error) {
    entries_.clear();
    damage_ = fmt::format(
        "{}. The streams run their configured models; repair or remove the file, and restart", error.what());
  }
}

void Ledger::read() {
  const Json document = read_json_file(file_, 64 << 20);
  if (!document.is_object() || document.value("format", Json()) != kLedgerFormat) {
    fail("{} is not of format {}, which this release of Spotter reads", file_.string(), kLedgerFormat);
  }
  const Json streams = document.value("streams", Json());
  in_context(file_.string(), [&] {
    for (const auto& [stream, value] : ValueReader(streams, {}, "streams").entries()) {
      Entry& entry = entries_[stream];
      value.object([&](ObjectReader& object) {
        entry.configured = object.text("configured");
        entry.attempt_s = object.number("attempt_s", 0, 0, 1e12);
        for (const ValueReader& swap : object.require("swaps").list())
          entry.history.push_back(read_swap(swap));
      });
    }
  });
}

void Ledger::write(Entries entries) {
  if (!damage_.empty()) fail("{}", damage_);
  Json streams = Json::object();
  for (const auto& [stream, entry] : entries) {
    Json swaps = Json::array();
    for (const Swap& swap : entry.history) swaps.push_back({{"time", swap.time}, {"version", swap.version}});
    streams[stream] = {{"attempt_s", entry.attempt_s}, {"swaps", swaps}};
    if (!entry.configured.empty()) streams[stream]["configured"] = entry.configured;
  }
  std::filesystem::create_directories(file_.parent_path());
  write_file_atomically(file_, format_json({{"format", kLedgerFormat}, {"streams", streams}}));
  entries_ = std::move(entries);
}

Ledger::History Ledger::history(const std::string& stream, const std::string& configured) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(stream);
  return entry != entries_.end() && entry->second.configured == configured ? entry->second.history
                                                                           : History();
}

std::set<std::string> Ledger::versions_in_use() const {
  const std::lock_guard lock(mutex_);
  std::set<std::string> versions;
  for (const auto& [stream, entry] : entries_) {
    for (const Swap& swap : entry.history) versions.insert(swap.version);
  }
  return versions;
}

void Ledger::add(const std::vector<std::string>& streams, const std::string& configured,
                 const std::string& version) {
  const std::lock_guard lock(mutex_);
  Entries entries = entries_;
  for (const std::string& stream : streams) {
    Entry& entry = entries[stream];
    if (std::exchange(entry.configured, configured) != configured) entry.history.clear();
    entry.history.push_back({wire::format_time(std::chrono::system_clock::now()), version});
    if (entry.history.size() > kSwapsKept) entry.history.erase(entry.history.begin());
  }
  write(std::move(entries));
}

void Ledger::undo_last(const std::string& stream) {
  const std::lock_guard lock(mutex_);
  Entries entries = entries_;
  Entry& entry = entries[stream];
  if (!entry.history.empty()) entry.history.pop_back();
  entry.attempt_s = now_s();
  write(std::move(entries));
}

void Ledger::forget_other_models(const std::string& stream, const std::string& configured) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(stream);
  if (entry == entries_.end() || entry->second.history.empty() || entry->second.configured == configured)
    return;
  Entries entries = entries_;
  entries.erase(stream);
  write(std::move(entries));
}

void Ledger::note_attempt(const std::vector<std::string>& streams) {
  const std::lock_guard lock(mutex_);
  for (const std::string& stream : streams) entries_[stream].attempt_s = now_s();
  try {
    write(entries_);
  } catch (const std::exception& error) {
    log(Severity::warning, fmt::format("the cool-down will not survive a restart: {}", error.what()));
  }
}

double Ledger::seconds_since_attempt(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(stream);
  // A clock that was set back must not put the next attempt off for years.
  return std::abs(now_s() - (entry == entries_.end() ? 0 : entry->second.attempt_s));
}

}  // namespace spotter::daemon
