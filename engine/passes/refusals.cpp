#include "engine/passes/refusals.h"

#include <fmt/format.h>

#include "common/error.h"
#include "engine/ops/operator.h"

namespace spotter::engine {
namespace {

std::string_view cure_for(std::string_view op) {
  const auto is_among = [&](std::initializer_list<std::string_view> ops) {
    return std::ranges::count(ops, op) > 0;
  };
  if (is_among({"NonMaxSuppression", "NonZero", "Unique", "Compress"}) || op.ends_with("_TRT")) {
    return "the size of its result depends on the picture. Export the model without post-processing (for "
           "Ultralytics models, nms=False): Spotter applies thresholds and NMS itself";
  }
  if (is_among({"Loop", "Scan"}) || op.find("Sequence") != std::string_view::npos) {
    return "export the model with a fixed input size and without post-processing, so that it needs no "
           "control flow";
  }
  if (op.starts_with("com.microsoft")) return "use the model as it was before ONNX Runtime optimized it";
  return "export the model without it; docs/models.md lists the operators";
}

// A damaged file can have thousands of faults, and the first ones say it all.
std::string joined(std::span<const std::string> items, std::string_view separator) {
  constexpr size_t kMaxListed = 100;
  std::string text = fmt::to_string(fmt::join(items.first(std::min(items.size(), kMaxListed)), separator));
  if (items.size() > kMaxListed) text += fmt::format("{}and {} more", separator, items.size() - kMaxListed);
  return text;
}

}  // namespace

void Refusals::add_unsupported(const Node& node) {
  unsupported_[qualified_name(node)].push_back("'" + node.name + "'");
}

void Refusals::add(const Node& node, std::string_view reason) {
  faults_.push_back(fmt::format("{}: {}", describe(node), reason));
}

void Refusals::fail_if_any() const {
  std::vector<std::string> lines;
  lines.reserve(unsupported_.size() + faults_.size());
  for (const auto& [op, nodes] : unsupported_) {
    lines.push_back(fmt::format("the operator {} (node{} {}) is not supported: {}", op,
                                nodes.size() > 1 ? "s" : "", joined(nodes, ", "), cure_for(op)));
  }
  lines.insert(lines.end(), faults_.begin(), faults_.end());
  if (lines.size() == 1) fail("{}", lines[0]);
  if (!lines.empty())
    fail("the model cannot run, for {} reasons:\n  {}", lines.size(), joined(lines, "\n  "));
}

}  // namespace spotter::engine
