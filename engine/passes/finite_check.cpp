#include "engine/passes/finite_check.h"

#include <fmt/format.h>

#include <cmath>

#include "common/error.h"

namespace spotter::engine {
namespace {

bool all_finite(std::span<const float> values) {
  const float* end = values.data() + values.size();
  float sum = 0;  // stays 0 unless a value is NaN or infinite
#pragma omp simd reduction(+ : sum)
  for (const float* value = values.data(); value < end; ++value) sum += *value * 0;
  return sum == 0;
}

bool tolerates_infinity(const Node& node, const Wiring& wiring) {
  if (node.op == "Add") {
    const auto is_softmax = [](const Node* reader) { return reader->op == "Softmax"; };
    return !wiring.is_output(node.outputs[0]) &&
           std::ranges::all_of(wiring.consumers(node.outputs[0]), is_softmax);
  }
  constexpr std::string_view kBounded[] = {"Clip",  "Pad",  "Min",         "Max",     "Where",
                                           "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"};
  return std::ranges::count(kBounded, node.op) > 0;
}

[[noreturn]] void refuse_weights(const std::string& name, const std::vector<std::string>& sources,
                                 std::string_view what) {
  const std::string subject = sources.empty()
                                  ? fmt::format("the tensor '{}' holds", name)
                                  : fmt::format("computing with '{}' gives", fmt::join(sources, "', '"));
  fail("{} {}; the weights are damaged or training diverged, so export a sound checkpoint", subject, what);
}

}  // namespace

const FiniteCheck::Finding& FiniteCheck::examine(const std::string& name, const Tensor& value,
                                                 std::vector<std::string> sources) {
  if (const auto known = findings_.find(name); known != findings_.end()) return known->second;
  const bool finite = value.element() != DataType::f32 || all_finite(value.as<float>());
  if (!finite && std::ranges::any_of(value.as<float>(), [](float x) { return std::isnan(x); })) {
    refuse_weights(name, sources, "NaN");
  }
  return findings_[name] = {!finite, std::move(sources)};
}

void FiniteCheck::check_inputs(const Node& node, const Graph& graph, const Wiring& wiring) {
  for (const auto& name : node.inputs) {
    const Tensor* value = graph.constant(name);
    if (!value) continue;
    const Finding& finding = examine(name, *value);
    if (finding.infinite && !tolerates_infinity(node, wiring))
      refuse_weights(name, finding.sources, "infinite values");
  }
}

void FiniteCheck::check_folded(const Node& node, const Graph& graph, std::span<const Tensor> results) {
  constexpr size_t kMaxSources = 4;
  std::vector<std::string> sources;
  for (const auto& name : node.inputs) {
    const Tensor* value = graph.constant(name);
    if (!value || value->element() != DataType::f32) continue;
    const Finding& finding = examine(name, *value);
    const auto& found = finding.sources.empty() ? std::vector{name} : finding.sources;
    // An input that is infinite already is the likeliest cause, so it goes first.
    sources.insert(finding.infinite ? sources.begin() : sources.end(), found.begin(), found.end());
    sources.resize(std::min(sources.size(), kMaxSources));
  }
  for (size_t i = 0; i < results.size(); ++i) examine(node.outputs[i], results[i], sources);
}

}  // namespace spotter::engine
