#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "pipeline/path/workspace.h"

namespace spotter::daemon {

using NetworkPtr = std::shared_ptr<const pipeline::Network>;

// A network and the workspaces in which its frames run. There are as many as were ever needed at once,
// whatever the number of streams. Any thread may call it.
class ServedModel {
 public:
  explicit ServedModel(NetworkPtr network);

  const NetworkPtr& network() const { return network_; }

  std::unique_ptr<pipeline::Workspace> borrow();
  void give_back(std::unique_ptr<pipeline::Workspace> workspace);

 private:
  NetworkPtr network_;
  std::mutex mutex_;  // guards idle_
  std::vector<std::unique_ptr<pipeline::Workspace>> idle_;
};

// Lets streams share what is compiled. A model goes when its last stream does. Any thread may call it.
class Models {
 public:
  // The network in use that has the same card and content as `network`, or else `network` itself.
  NetworkPtr share(NetworkPtr network);
  std::shared_ptr<ServedModel> serve(const NetworkPtr& network);

 private:
  struct Entry {
    std::weak_ptr<const pipeline::Network> network;
    std::weak_ptr<ServedModel> served;
  };
  Entry& entry_for(NetworkPtr& network);

  std::mutex mutex_;  // guards entries_
  std::vector<Entry> entries_;
};

}  // namespace spotter::daemon
