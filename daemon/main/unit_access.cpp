#include "daemon/main/unit_access.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"

namespace spotter::daemon {
namespace {

namespace fs = std::filesystem;
using Paths = std::set<fs::path>;

constexpr const char* kServiceUser = "spotter";
// By ProtectHome and PrivateTmp.
constexpr std::array kHiddenFolders{"/home", "/root", "/run/user", "/tmp", "/var/tmp"};

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// The files under keys that name files, at any depth, so that the keys of extensions are covered too.
void add_named_files(const Json& value, const fs::path& folder, Paths& files) {
  if (!value.is_structured()) return;
  for (const auto& [key, item] : value.items()) {
    const bool names_file = key.ends_with("_file") || key == "model" || key == "script" || key == "streams";
    if (names_file && item.is_string()) files.insert(folder / item.get<std::string>());
    add_named_files(item, folder, files);
  }
}

Paths files_to_read(const Config& config, const std::vector<pipeline::Card>& cards) {
  Paths files{config.file};
  for (const fs::path& file : {config.file, config.streams_file}) {
    if (!file.empty()) add_named_files(read_json_file(file), file.parent_path(), files);
  }
  for (const StreamConfig& stream : config.streams) {
    try {
      files.insert(pipeline::source_file(stream.source));
    } catch (const Error&) {
      continue;  // it is reported as the stream's failure
    }
  }
  for (const pipeline::Card& card : cards)
    files.insert({card.onnx, card.labels_file, card.reference, card.script});
  files.erase("");
  return files;
}

// By the mode bits alone. Before the package has made its user, only the bits for others count.
bool service_user_may(const fs::path& path, mode_t as_other) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return true;
  const passwd* user = ::getpwnam(kServiceUser);
  const int shift = user == nullptr                 ? 0
                    : status.st_uid == user->pw_uid ? 6
                    : status.st_gid == user->pw_gid ? 3
                                                    : 0;
  return (status.st_mode & as_other << shift) != 0;
}

// The first step of the path that the service's user may not take, or an empty path.
fs::path first_closed_step(const fs::path& file) {
  fs::path so_far;
  for (const fs::path& step : file) {
    so_far /= step;
    if (!service_user_may(so_far, so_far == file ? S_IROTH : S_IXOTH)) return so_far;
  }
  return {};
}

void add_reading_notes(const Paths& files, std::vector<std::string>& notes) {
  std::map<std::string, Paths> hidden;
  Paths closed;
  for (const fs::path& file : files) {
    std::error_code ignored;
    const fs::path real = fs::weakly_canonical(file, ignored);
    const auto hides = [&](const char* folder) {
      return lies_in(real, folder) || lies_in(file.lexically_normal(), folder);
    };
    if (const auto folder = std::ranges::find_if(kHiddenFolders, hides); folder != kHiddenFolders.end()) {
      hidden[*folder].insert(file.lexically_normal());
    } else {
      closed.insert(first_closed_step(real));
    }
  }
  closed.erase("");
  for (const auto& [folder, inside] : hidden) {
    std::string list;
    for (const fs::path& file : inside) list += "\n  " + file.string();
    notes.push_back(fmt::format("{} is hidden; move these to /etc/spotter or /srv:{}", folder, list));
  }
  for (const fs::path& path : closed) {
    notes.push_back(fmt::format("the user {0} may not read {1}; run `chgrp {0}` and `chmod g+rX` on it",
                                kServiceUser, path.string()));
  }
}

}  // namespace

std::vector<std::string> paths_beyond_unit(const Config& config, const std::vector<pipeline::Card>& cards) {
  std::vector<std::string> notes;
  add_reading_notes(files_to_read(config, cards), notes);
  Paths written{config.places.state_dir, config.places.control.file.parent_path()};
  for (const Endpoint& endpoint : config.places.publish) written.insert(endpoint.file.parent_path());
  for (const fs::path& folder : written) {
    if (folder.empty() || lies_in(folder, kInstalledStateFolder) || lies_in(folder, kInstalledSocketFolder))
      continue;
    notes.push_back(fmt::format("{} cannot be written; use {} or {}, or add it to ReadWritePaths",
                                folder.string(), kInstalledStateFolder, kInstalledSocketFolder));
  }
  return notes;
}

}  // namespace spotter::daemon
