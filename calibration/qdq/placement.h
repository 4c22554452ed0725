#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "calibration/qdq/channels.h"
#include "calibration/qdq/layer.h"

namespace spotter::calibration {

// One channel of a tensor that is quantized where it is made.
struct Origin {
  const Channels* stored = nullptr;
  int channel = 0;
};

// Which tensors are held in 8 bits so that `layers` run in INT8. Each is quantized once, after its
// activation and residual addition. What no such layer depends on, the decode tail, stays in float.
// Fewer layers never need a tensor that more layers do not. The graph must outlive this object.
class Placement {
 public:
  Placement(const engine::Graph& graph, std::vector<Layer> layers);
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;

  const engine::Graph& graph() const { return graph_; }
  const std::vector<Layer>& layers() const { return layers_; }
  // The tensors that are quantized.
  const std::set<Channels>& stored() const { return stored_; }
  // The tensors that are 8-bit because they are views of stored ones.
  const std::map<Channels, ChannelView>& views() const { return views_; }

  // For each channel of a stored tensor or a view.
  std::vector<Origin> origins(const Channels& channels) const;
  // Whether a tensor is the picture itself, apart from normalization.
  bool holds_pixels(const Channels& channels) const;
  // The fewest of the layers that lie between a tensor and an output whose values stand for its places.
  // A tensor that reaches the outputs only through a global mean, or has one place, counts as far away.
  int depth(const Channels& channels) const;
  // Whether one of the layers depends on the node.
  bool feeds_a_layer(const engine::Node& node) const { return feeding_.contains(&node); }

 private:
  void store(const Channels& channels);
  void store_operands(const std::string& result);
  void find_pointwise_sources();
  void find_feeding_nodes();
  void find_depths();
  const std::string& pointwise_source(const std::string& tensor) const;
  std::string operand_made_in_place(const engine::Node& addition) const;

  const engine::Graph& graph_;
  engine::Wiring wiring_;
  std::vector<Layer> layers_;
  std::set<Channels> stored_;
  std::map<Channels, ChannelView> views_;
  // For the result of an activation, however it is spelt out: the one tensor that it is a function of.
  std::map<std::string, std::string> pointwise_sources_;
  std::set<const engine::Node*> feeding_;
  std::map<std::string, int> depths_;
};

}  // namespace spotter::calibration
