// Branches and sequences that exporters leave behind, and that fixed shapes decide at load.
#include <numeric>

#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

std::optional<bool> known_condition(const std::string& name, const Rewriter& rewriter) {
  const Tensor* value = rewriter.constant(name);
  if (!value || value->count() != 1) return std::nullopt;
  return value->integers()[0] != 0;
}

bool lower_if(Node& node, Rewriter& rewriter) {
  if (node.inputs.size() != 1 + node.outputs.size() || !known_condition(node.inputs[0], rewriter)) {
    fail(
        "its condition depends on the picture; export the model without post-processing, so that it needs no "
        "control flow");
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    rewriter.emit({"Identity", {node.inputs[1 + i]}, {node.outputs[i]}, {}, node.name});
  }
  return true;
}

// The sequence stands for the whole tensor, from which each SequenceAt cuts its part.
bool lower_split_to_sequence(Node& node, Rewriter& rewriter) {
  const auto& readers = rewriter.wiring().consumers(node.outputs[0]);
  if (rewriter.wiring().is_output(node.outputs[0]) ||
      std::ranges::any_of(readers, [](const Node* reader) { return reader->op != "SequenceAt"; })) {
    fail("only SequenceAt may read a sequence; export the model with a fixed input size");
  }
  return rewriter.forward(node, node.inputs[0]);
}

// Where the part at `index` starts, and where it ends.
std::pair<std::int64_t, std::int64_t> sequence_part(const Tensor& split, std::int64_t size,
                                                    std::int64_t index) {
  const Integers lengths = split.integers();
  const bool even = split.rank() == 0;
  if (std::ranges::any_of(lengths,
                          [&](std::int64_t length) { return length < even || length > INT32_MAX; })) {
    fail("the parts {} do not fit a dimension of {}", to_string(lengths), size);
  }
  const std::int64_t place =
      resolve_axis(index, even ? (size + lengths[0] - 1) / lengths[0] : lengths.size());
  if (even) return {place * lengths[0], (place + 1) * lengths[0]};
  const std::int64_t start = std::accumulate(lengths.begin(), lengths.begin() + place, std::int64_t{0});
  return {start, start + lengths[place]};
}

bool lower_sequence_at(Node& node, Rewriter& rewriter) {
  const Node* original = rewriter.wiring().producer(node.outputs[0]);
  const Node* split = rewriter.made_by(original->inputs[0], "SplitToSequence");
  if (!split) fail("only a sequence that SplitToSequence makes is supported");
  const Shape shape = rewriter.shape_of(node.inputs[0]);
  const std::int64_t axis = resolve_axis(split->integer("axis", 0), shape.size());
  const Tensor index = rewriter.required_value(node, 1);
  require_count(&index, 1, "position");
  const Tensor lengths =
      split->has_input(1) ? rewriter.required_value(*split, 1) : Tensor::of<std::int64_t>({}, {1});
  const auto [start, end] = sequence_part(lengths, shape[axis], index.integers()[0]);
  const std::string axes = rewriter.add_integers(node, {axis});
  const std::vector<std::string> slice{node.inputs[0], rewriter.add_integers(node, {start}),
                                       rewriter.add_integers(node, {end}), axes};
  if (split->has_input(1) || split->integer("keepdims", 1) != 0)
    return rewriter.replace(node, "Slice", slice);
  return rewriter.replace(node, "Squeeze", {rewriter.add(node, "Slice", slice), axes});
}

constexpr Lowering kControlLowerings[] = {
    {"If", lower_if},
    {"SequenceAt", lower_sequence_at, 2},
    {"SplitToSequence", lower_split_to_sequence},
};

}  // namespace

bool settle_branches(Node& node, const Rewriter& rewriter) {
  for (const bool wanted : {true, false}) {
    const auto guard = node.attributes.extract(wanted ? "only_if" : "only_unless");
    const auto* conditions = guard ? std::get_if<std::vector<std::string>>(&guard.mapped()) : nullptr;
    const auto is_met = [&](const std::string& name) { return known_condition(name, rewriter) == wanted; };
    if (conditions && !std::ranges::all_of(*conditions, is_met)) return false;
  }
  const size_t results = node.outputs.size();
  if (qualified_name(node) == "If" && node.inputs.size() == 1 + 2 * results) {
    const std::optional<bool> condition = known_condition(node.inputs[0], rewriter);
    if (condition != false) node.inputs.resize(1 + results);
    if (condition != true) node.inputs.erase(node.inputs.begin() + 1, node.inputs.begin() + 1 + results);
  }
  return true;
}

std::span<const Lowering> control_lowerings() { return kControlLowerings; }

}  // namespace spotter::engine
