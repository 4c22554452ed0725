#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace spotter::daemon {

// Which version each stream runs in place of its configured model, and which it ran before. It is one
// file, so a change to several streams happens to all or to none. A change that cannot be written throws,
// and does not happen. Any thread may call it.
class Ledger {
 public:
  struct Swap {
    std::string time;
    std::string version;
  };
  using History = std::vector<Swap>;  // the oldest first

  // A file that cannot be read is left as it is: the ledger is then empty, and refuses changes.
  explicit Ledger(std::filesystem::path file);

  // Why the file could not be read; empty if it could.
  const std::string& damage() const { return damage_; }

  // `configured` is the version of the stream's configured model. A history belongs to that model alone.
  History history(const std::string& stream, const std::string& configured) const;
  std::set<std::string> versions_in_use() const;

  void add(const std::vector<std::string>& streams, const std::string& configured,
           const std::string& version);
  void undo_last(const std::string& stream);
  void forget_other_models(const std::string& stream, const std::string& configured);

  // When a model was last tried or taken back, for the cool-down. A full disk does not make it throw.
  void note_attempt(const std::vector<std::string>& streams);
  double seconds_since_attempt(const std::string& stream) const;

 private:
  struct Entry {
    std::string configured;
    History history;
    double attempt_s = 0;  // since the epoch
  };
  using Entries = std::map<std::string, Entry>;

  void read();
  void write(Entries entries);

  const std::filesystem::path file_;
  std::string damage_;
  mutable std::mutex mutex_;  // guards entries_ and the file
  Entries entries_;
};

// Whether `text` has the form of Network::version(), and so is safe in a file's name.
bool is_version(std::string_view text);

}  // namespace spotter::daemon
