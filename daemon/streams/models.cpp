#include "daemon/streams/models.h"

#include <nlohmann/json.hpp>

namespace spotter::daemon {
namespace {

bool same_model(const pipeline::Network& a, const pipeline::Network& b) {
  const auto folder = a.card().file.parent_path();
  return a.version() == b.version() && a.card().file == b.card().file &&
         pipeline::card_to_json(a.card(), folder) == pipeline::card_to_json(b.card(), folder);
}

}  // namespace

ServedModel::ServedModel(NetworkPtr network) : network_(std::move(network)) { give_back(borrow()); }

std::unique_ptr<pipeline::Workspace> ServedModel::borrow() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<pipeline::Workspace>(network_);
  }
  // The one that was used last is the likeliest to be in a cache.
  auto workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

void ServedModel::give_back(std::unique_ptr<pipeline::Workspace> workspace) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

Models::Entry& Models::entry_for(NetworkPtr& network) {
  std::erase_if(entries_, [](const Entry& entry) { return entry.network.expired(); });
  for (Entry& entry : entries_) {
    const NetworkPtr known = entry.network.lock();
    if (!known || (known != network && !same_model(*known, *network))) continue;
    network = known;
    return entry;
  }
  return entries_.emplace_back(Entry{network});
}

NetworkPtr Models::share(NetworkPtr network) {
  const std::lock_guard lock(mutex_);
  entry_for(network);
  return network;
}

std::shared_ptr<ServedModel> Models::serve(const NetworkPtr& network) {
  const std::lock_guard lock(mutex_);
  NetworkPtr shared = network;
  Entry& entry = entry_for(shared);
  auto served = entry.served.lock();
  if (!served) entry.served = served = std::make_shared<ServedModel>(shared);
  return served;
}

}  // namespace spotter::daemon
