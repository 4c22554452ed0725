#include "calibration/audit/examiner.h"

#include <fmt/core.h>

#include "calibration/evaluation/merit.h"
#include "calibration/evaluation/reference.h"

namespace spotter::calibration {
namespace {

constexpr size_t kChannelFrames = 40;
constexpr size_t kMostChannelFrames = 4 * kChannelFrames;

template <typename Key, typename Load>
std::shared_ptr<pipeline::Workspace> shared_workspace(
    std::map<Key, std::weak_ptr<pipeline::Workspace>>& cache, const Key& key, const Load& load) {
  std::erase_if(cache, [](const auto& entry) { return entry.second.expired(); });
  auto workspace = cache[key].lock();
  if (!workspace) cache[key] = workspace = std::make_shared<pipeline::Workspace>(load());
  return workspace;
}

pipeline::ServedInput with_red_and_blue_exchanged(pipeline::ServedInput input) {
  const auto bytes = std::visit([](auto& picture) { return picture.bytes(); }, input.picture);
  for (size_t i = 0; i + 2 < bytes.size(); i += 3) std::swap(bytes[i], bytes[i + 2]);
  return input;
}

pipeline::PathOptions options_for_comparing(const pipeline::Network& network,
                                            const pipeline::PathOptions& options) {
  return options.for_comparing(
      comparison_thresholds(network.task(), {options.thresholds, network.classes()}));
}

}  // namespace

bool has_script(const pipeline::Network& network, const pipeline::PathOptions& options) {
  return !network.card().script.empty() || !options.script.file.empty();
}

std::shared_ptr<pipeline::Workspace> Workbench::reference_of(const pipeline::Network& network) {
  const pipeline::Card card = pipeline::read_card(network.card().reference);
  check_against_reference(network.card(), card);
  // With the files' ages, so that a reload notices new ones.
  const auto age = [](const std::filesystem::path& file) {
    std::error_code missing;
    return last_write_time(file, missing).time_since_epoch().count();
  };
  const std::string key = fmt::format("{} {} {} {}x{}", card.file.string(), age(card.file), age(card.onnx),
                                      network.width(), network.height());
  return shared_workspace(references_, key, [&] { return load_reference(network); });
}

std::shared_ptr<pipeline::Workspace> Workbench::workspace_of(const NetworkPointer& network) {
  return shared_workspace(served_, network.get(), [&] { return network; });
}

FrameExaminer::FrameExaminer(const NetworkPointer& network, const pipeline::PathOptions& options,
                             Workbench& workbench)
    : reference_(workbench.reference_of(*network)),
      own_(workbench.workspace_of(network)),
      has_script_(has_script(*network, options)),
      path_(*network, options_for_comparing(*network, options)) {}

FrameExaminer::Findings FrameExaminer::examine(const Sighting& sighting) {
  // A script needs the raw outputs, which were not kept.
  return {has_script_ ? findings_of(path_.label(*own_, sighting.input).labels) : sighting.findings,
          findings_of(path_.label(*reference_, sighting.input).labels)};
}

std::vector<float> FrameExaminer::saturation(const pipeline::ServedInput& input) {
  own_->load(input);
  return own_->saturation();
}

std::optional<ChannelCheck> FrameExaminer::try_other_order(const pipeline::ServedInput& input,
                                                           const std::vector<Finding>& found) {
  const pipeline::ChannelOrder order = channel_order(input.picture);
  if (order == pipeline::ChannelOrder::gray)
    return judge_channel_order(order, std::nullopt, Sampling::consecutive);
  const auto exchanged = findings_of(path_.label(*reference_, with_red_and_blue_exchanged(input)).labels);
  const auto both = merits(reference().task(), {{.findings = found}, {.findings = exchanged}});
  own_order_merits_.push_back(both[0]);
  other_order_merits_.push_back(both[1]);
  if (own_order_merits_.size() % kChannelFrames != 0) return std::nullopt;
  const ChannelCheck check =
      judge_channel_order(order, merit_gain(own_order_merits_, other_order_merits_, Sampling::consecutive),
                          Sampling::consecutive);
  if (check.verdict == Verdict::undetermined && own_order_merits_.size() < kMostChannelFrames)
    return std::nullopt;
  return check;
}

}  // namespace spotter::calibration
