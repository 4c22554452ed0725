#pragma once

#include "engine/graph/graph.h"

namespace spotter::engine {

// The nodes that keep a model from running, gathered into one message.
class Refusals {
 public:
  void add_unsupported(const Node& node);
  void add(const Node& node, std::string_view reason);
  void fail_if_any() const;

 private:
  std::map<std::string, std::vector<std::string>> unsupported_;  // node names by operator
  std::vector<std::string> faults_;
};

}  // namespace spotter::engine
