#include "engine/passes/housekeeping.h"

#include <queue>
#include <unordered_set>

#include "common/error.h"
#include "engine/ops/operator.h"

namespace spotter::engine {
namespace {

constexpr size_t kGivenByNoNode = -1;

// The index of the node that makes each tensor.
std::unordered_map<std::string, size_t> find_makers(const Graph& graph) {
  std::unordered_map<std::string, size_t> makers;
  const auto define = [&](const std::string& name, size_t maker) {
    if (name.empty()) fail("an input or a constant has no name; export the model again");
    if (!makers.emplace(name, maker).second)
      fail("the tensor '{}' is defined twice; export the model again", name);
  };
  for (const auto& name : graph.inputs) define(name, kGivenByNoNode);
  for (const auto& [name, value] : graph.constants) define(name, kGivenByNoNode);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const auto& name : graph.nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  for (const auto& name : graph.outputs) {
    if (!makers.contains(name)) fail("nothing makes the output '{}'; export the model again", name);
  }
  return makers;
}

}  // namespace

std::string UniqueNames::fresh(const std::string& base) {
  std::string name = base;
  while (!last_number_.emplace(name, 1).second) name = fmt::format("{}_{}", base, ++last_number_[base]);
  return name;
}

void name_nodes(Graph& graph) {
  UniqueNames names;
  std::unordered_set<std::string> given;
  std::vector<Node*> pending;
  for (Node& node : graph.nodes) {
    if (!node.name.empty() && given.insert(node.name).second) {
      names.fresh(node.name);
    } else {
      pending.push_back(&node);
    }
  }
  for (Node* node : pending) {
    if (node->name.empty()) node->name = node->outputs.empty() ? node->op : node->op + "_" + node->outputs[0];
    node->name = names.fresh(node->name);
  }
}

void sort_nodes(Graph& graph) {
  const auto makers = find_makers(graph);
  std::vector<std::vector<size_t>> readers(graph.nodes.size());
  std::vector<size_t> awaited(graph.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const auto& name : graph.nodes[i].inputs) {
      if (name.empty()) continue;
      const auto maker = makers.find(name);
      if (maker == makers.end())
        fail("{} reads '{}', which nothing makes; export the model again", describe(graph.nodes[i]), name);
      if (maker->second == kGivenByNoNode) continue;
      readers[maker->second].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < awaited.size(); ++i) {
    if (awaited[i] > 0)
      fail("{} depends on a cycle in the graph; export the model again", describe(graph.nodes[i]));
  }
  graph.nodes = std::move(sorted);
}

void remove_unused(Graph& graph) {
  std::unordered_set<std::string> needed(graph.outputs.begin(), graph.outputs.end());
  needed.insert(graph.inputs.begin(), graph.inputs.end());
  const auto is_needed = [&](const std::string& name) { return !name.empty() && needed.contains(name); };
  std::vector<Node> kept;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.insert(node.outputs.begin(), node.outputs.end());
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  std::erase_if(graph.constants, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(graph.types,
                [&](const auto& entry) { return !is_needed(entry.first) || graph.constant(entry.first); });
}

}  // namespace spotter::engine
