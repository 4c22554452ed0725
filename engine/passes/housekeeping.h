#pragma once

#include <unordered_map>

#include "engine/graph/graph.h"

namespace spotter::engine {

class UniqueNames {
 public:
  // `base` itself if it is free, and otherwise with a number after it.
  std::string fresh(const std::string& base);

 private:
  std::unordered_map<std::string, int> last_number_;
};

// Gives every node a name of its own, and changes none that is unique already.
void name_nodes(Graph& graph);
// Puts each node after those that it reads from, moving as few as it can. Refuses cycles, and tensors
// that are made twice or never.
void sort_nodes(Graph& graph);
// Drops the nodes, constants and types that no output needs.
void remove_unused(Graph& graph);

}  // namespace spotter::engine
