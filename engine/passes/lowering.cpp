#include "engine/passes/lowering.h"

#include "engine/ops/operator.h"

namespace spotter::engine {

const Lowering* find_lowering(const Node& node) {
  static const auto table = [] {
    std::unordered_map<std::string_view, const Lowering*> by_name;
    for (LoweringFamily* family : {opset_lowerings, shape_lowerings, composite_lowerings, quantized_lowerings,
                                   simulated_lowerings, einsum_lowerings, control_lowerings}) {
      for (const Lowering& lowering : family()) {
        assert(!by_name.contains(lowering.name));
        by_name[lowering.name] = &lowering;
      }
    }
    return by_name;
  }();
  const auto found = table.find(qualified_name(node));
  return found == table.end() ? nullptr : found->second;
}

Shape along_axis(std::int64_t count, int axis, size_t rank) {
  Shape shape(rank - axis, 1);
  shape[0] = count;
  return shape;
}

}  // namespace spotter::engine
