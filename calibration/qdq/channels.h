#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace spotter::calibration {

// A tensor, and the axis along which its scales may differ.
struct Channels {
  std::string tensor;
  int axis = 1;

  auto operator<=>(const Channels&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

int channel_count(const engine::Graph& graph, const Channels& channels);

// Nodes that only select or rearrange values and never mix channels, so that they work as well on
// 8-bit values with a scale for each channel.
struct ChannelView {
  std::vector<const engine::Node*> nodes;  // a chain
  std::vector<Channels> inputs;            // the leading inputs of the first node
  std::vector<int> order;                  // each output channel's place among the inputs' channels, joined
};

// The view that makes `output`, if one does.
std::optional<ChannelView> view_behind(const engine::Graph& graph, const engine::Wiring& wiring,
                                       const Channels& output);

}  // namespace spotter::calibration
