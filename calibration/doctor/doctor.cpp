#include "calibration/doctor/doctor.h"

#include <fmt/core.h>

#include <algorithm>

#include "calibration/evaluation/merit.h"
#include "calibration/evaluation/reference.h"
#include "calibration/metrics/accuracy.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

// Networks that run together share each decoded frame, and are in memory together.
constexpr size_t kNetworksAtOnce = 4;
// Without labels, a change must be sure to gain this much before it is recommended.
constexpr double kLeastGain = 0.01;
constexpr double kLeastResizeGain = 0.25;

struct Examination {
  Predictions predictions;
  std::vector<double> merits;
};

class Examiner {
 public:
  Examiner(const pipeline::Network& network, const Dataset& dataset, Job& job)
      : network_(network),
        graph_(pipeline::load_graph(network.card())),
        dataset_(dataset),
        job_(job),
        task_(scoring_task(network, dataset)),
        labelled_(dataset.can_score(task_)) {}

  bool labelled() const { return labelled_; }

  std::vector<Examination> examine(std::span<const Variant> variants) {
    std::vector<pipeline::InputSpec> unseen;
    for (const Variant& variant : variants) {
      if (!find(variant.input) && std::ranges::count(unseen, variant.input) == 0)
        unseen.push_back(variant.input);
    }
    for (size_t first = 0; first < unseen.size(); first += kNetworksAtOnce) {
      const size_t count = std::min(kNetworksAtOnce, unseen.size() - first);
      run(std::span(unseen).subspan(first, count),
          fmt::format("Trying settings {} to {}", runs_.size() + 1, runs_.size() + count));
    }
    std::vector<Examination> results;
    for (const Variant& variant : variants)
      results.push_back(with_offset(*find(variant.input), variant.class_offset));
    return results;
  }

 private:
  const Examination* find(const pipeline::InputSpec& input) const {
    const auto run = std::ranges::find(runs_, input, &Run::first);
    return run == runs_.end() ? nullptr : &run->second;
  }

  void run(std::span<const pipeline::InputSpec> inputs, const std::string& stage) {
    std::vector<NetworkPointer> networks;
    for (const pipeline::InputSpec& input : inputs) {
      pipeline::Card card = network_.card();
      card.input = input;
      networks.push_back(std::make_shared<pipeline::Network>(card, graph_));
    }
    auto results = predict(networks, dataset_, job_, stage, labelled_ ? kAccuracyFloor : kMeritFloor);
    const auto mirrored =
        labelled_ ? std::vector<Predictions>()
                  : predict(networks, dataset_, job_, stage + ", mirrored", kMeritFloor, View::mirrored);
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto earned = labelled_ ? merits(task_, results[i]) : merits_by_mirror(task_, results[i], mirrored[i]);
      runs_.emplace_back(inputs[i], Examination{std::move(results[i]), std::move(earned)});
    }
  }

  Examination with_offset(Examination result, int offset) const {
    if (offset == 0) return result;
    for (Prediction& prediction : result.predictions) {
      for (Finding& finding : prediction.findings) finding.class_index += offset;
    }
    result.merits = merits(task_, result.predictions);
    return result;
  }

  using Run = std::pair<pipeline::InputSpec, Examination>;
  const pipeline::Network& network_;
  engine::Graph graph_;
  const Dataset& dataset_;
  Job& job_;
  Task task_;
  bool labelled_;
  std::vector<Run> runs_;
};

// With labels, accuracy has the last word on the direction, and merit lends it its narrower interval.
Verdict judge(const Trial& trial, Sampling sampling) {
  const Verdict by_merit = judge_gain(trial.gain, sampling);
  if (!trial.accuracy_change) {
    // Another way of resizing changes what is seen and how large, and with it the confidence of a right card.
    const double least = trial.remedy.setting == Setting::resize ? kLeastResizeGain : kLeastGain;
    return by_merit == Verdict::suspect && trial.gain && trial.gain->low < least ? Verdict::undetermined
                                                                                 : by_merit;
  }
  const auto [change, low, high] = *trial.accuracy_change;
  constexpr double kWorthChanging = 0.01;
  if (change >= kWorthChanging && (low > 0 || by_merit == Verdict::suspect)) return Verdict::suspect;
  if (change < 0 && (high < 0 || by_merit == Verdict::supported)) return Verdict::supported;
  return Verdict::undetermined;
}

double benefit(const Trial& trial) {
  return trial.accuracy_change.value_or(trial.gain.value_or(Estimate{})).value;
}

std::vector<Trial> try_remedies(Examiner& examiner, const Variant& current, const std::vector<Trial>& cures,
                                Task task, Sampling sampling) {
  auto remedies = remedies_for(current, examiner.labelled());
  std::erase_if(remedies, [&](const Remedy& remedy) {
    return std::ranges::any_of(cures,
                               [&](const Trial& cure) { return cure.remedy.setting == remedy.setting; });
  });
  std::vector variants{current};
  for (const Remedy& remedy : remedies) variants.push_back(remedy.variant);
  const auto results = examiner.examine(variants);
  std::vector<Trial> trials;
  for (size_t i = 0; i < remedies.size(); ++i) {
    Trial trial{remedies[i], merit_gain(results[0].merits, results[i + 1].merits, sampling),
                accuracy_change(task, results[0].predictions, results[i + 1].predictions, sampling)};
    trial.verdict = judge(trial, sampling);
    trials.push_back(std::move(trial));
  }
  std::ranges::stable_sort(trials, std::greater{}, benefit);
  return trials;
}

// A setting is supported if every other value is worse. For resizing and scaling, some others are nearly
// the same, so most will do.
void add_verdicts(const std::vector<Trial>& trials, std::map<Setting, Verdict>& verdicts) {
  std::map<Setting, int> lead;
  for (const Trial& trial : trials)
    lead[trial.remedy.setting] += trial.verdict == Verdict::supported ? 1 : -1;
  for (const auto& [setting, votes] : lead)
    verdicts[setting] = votes > 0 ? Verdict::supported : Verdict::undetermined;
}

ReferenceCheck check_reference(const NetworkPointer& network, const Dataset& dataset, Job& job) {
  const auto reference = load_reference(*network);
  const pipeline::Selection thresholds({}, network->classes());
  const auto results = predict({reference, network}, dataset, job, "Comparing with the reference",
                               comparison_floor(thresholds));
  return {reference->name(),
          summarize_agreement(compare_frames(network->task(), results[0], results[1], thresholds),
                              dataset.sampling()),
          find_divergence(network->card(), reference->card(), dataset, job)};
}

}  // namespace

Verdict Diagnosis::verdict() const {
  if (!cures.empty()) return Verdict::suspect;
  const auto is_open = [&](Setting setting) {
    return verdicts.contains(setting) && verdicts.at(setting) != Verdict::supported;
  };
  return is_open(Setting::channels) || is_open(Setting::scaling) ? Verdict::undetermined : Verdict::supported;
}

std::optional<double> Diagnosis::cured_accuracy() const {
  if (!accuracy) return std::nullopt;
  double cured = *accuracy;
  for (const Trial& cure : cures) cured += benefit(cure);
  return cured;
}

Diagnosis diagnose(const NetworkPointer& network, const Dataset& dataset, Job& job) {
  const Task task = scoring_task(*network, dataset);
  Examiner examiner(*network, dataset, job);
  const Variant original{network->card().input};
  Diagnosis diagnosis{.task = task, .trials = try_remedies(examiner, original, {}, task, dataset.sampling())};
  const Predictions predictions = examiner.examine({&original, 1}).front().predictions;
  diagnosis.frames = predictions.size();
  if (const auto accuracy = estimate_accuracy(task, predictions, dataset.sampling()))
    diagnosis.accuracy = accuracy->value;

  for (std::vector<Trial> trials = diagnosis.trials;;) {
    const auto cure = std::ranges::find(trials, Verdict::suspect, &Trial::verdict);
    if (cure == trials.end()) {
      add_verdicts(trials, diagnosis.verdicts);
      break;
    }
    diagnosis.verdicts[cure->remedy.setting] = Verdict::suspect;
    diagnosis.cures.push_back(*cure);
    trials = try_remedies(examiner, diagnosis.cures.back().remedy.variant, diagnosis.cures, task,
                          dataset.sampling());
  }
  if (!network->card().reference.empty()) diagnosis.reference = check_reference(network, dataset, job);
  return diagnosis;
}

}  // namespace spotter::calibration
