#include "calibration/doctor/doctor.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "calibration/jobs/terminal_job.h"
#include "calibration/json/metrics_json.h"
#include "calibration/metrics/accuracy.h"
#include "calibration/report/evaluation_json.h"
#include "calibration/report/tables.h"
#include "clients/command/accuracy/commands.h"
#include "clients/command/accuracy/dataset_arguments.h"
#include "clients/command/output/output.h"

namespace spotter::clients {
namespace {

using calibration::Diagnosis;
using calibration::Trial;
using calibration::Verdict;

Json trials_json(const std::vector<Trial>& trials) {
  Json list = Json::array();
  for (const Trial& trial : trials) {
    list.push_back({{"setting", to_string(trial.remedy.setting)},
                    {"change", trial.remedy.change},
                    {"helps", trial.verdict == Verdict::suspect}});
    calibration::put_estimate(list.back(), "accuracy_change", trial.accuracy_change);
    calibration::put_estimate(list.back(), "merit_gain", trial.gain);
  }
  return list;
}

Json diagnosis_json(const Diagnosis& diagnosis, const pipeline::Network& network,
                    const calibration::Dataset& dataset) {
  const std::string metric(calibration::accuracy_name(diagnosis.task));
  Json object{{"model", calibration::model_json(network)},
              {"dataset", calibration::dataset_json(dataset)},
              {"frames", diagnosis.frames},
              {"verdict", to_string(diagnosis.verdict())},
              {metric, calibration::number_json(diagnosis.accuracy)},
              {metric + "_after_cures", calibration::number_json(diagnosis.cured_accuracy())}};
  for (const auto& [setting, verdict] : diagnosis.verdicts)
    object["settings"][std::string(to_string(setting))] = to_string(verdict);
  object["cures"] = trials_json(diagnosis.cures);
  object["trials"] = trials_json(diagnosis.trials);
  if (!diagnosis.reference) return object;
  Json& reference = object["reference"] = {{"name", diagnosis.reference->name}, {"layers", Json::array()}};
  calibration::put_agreement(reference, diagnosis.reference->agreement, network.classes());
  for (const auto& layer : diagnosis.reference->layers) {
    reference["layers"].push_back({{"layer", layer.layer},
                                   {"operation", layer.operation},
                                   {"error", layer.error},
                                   {"added", layer.added()}});
  }
  return object;
}

void print_trials(const std::vector<Trial>& trials, const std::string& heading, bool labelled) {
  constexpr std::array kEffects{"worse", "HELPS", "unclear"};  // in the order of Verdict
  Table table({"", heading, "Change"});
  for (const Trial& trial : trials) {
    table.add({kEffects[static_cast<int>(trial.verdict)],
               calibration::format_change(labelled ? trial.accuracy_change : trial.gain),
               trial.remedy.change});
  }
  table.print();
}

void print_reference(const calibration::ReferenceCheck& reference) {
  constexpr size_t kShownLayers = 8;
  fmt::print("\nAgainst its reference {}: agreement {}, score error {}\n", printable(reference.name),
             calibration::format_estimate(reference.agreement.agreement),
             calibration::format_estimate(reference.agreement.score_error));
  if (reference.layers.empty())
    return fmt::print("No layer has the same name in both models, so none can be compared.\n");
  Table table({"Layer that adds most error", "Operation", ">Error before, %", ">After, %"});
  for (const auto& layer :
       std::span(reference.layers).first(std::min(kShownLayers, reference.layers.size()))) {
    table.add({layer.layer, layer.operation, calibration::format_points(layer.error_before),
               calibration::format_points(layer.error)});
  }
  table.print();
}

void print_diagnosis(const Diagnosis& diagnosis, const pipeline::Network& network) {
  const bool labelled = diagnosis.accuracy.has_value();
  const std::string metric = diagnosis.task == pipeline::Task::classify ? "top-1" : "mAP";
  const std::string heading = labelled ? metric + ", points" : "Confidence, %";
  fmt::print("{} on {} frames: {}\n\n", printable(network.name()), diagnosis.frames,
             labelled ? metric + " " + calibration::format_points(diagnosis.accuracy)
                      : "no labels, so the guide is how sure the model is of the same things in each frame "
                        "and its mirror image");
  print_trials(diagnosis.trials, heading, labelled);
  if (diagnosis.reference) print_reference(*diagnosis.reference);
  fmt::print("\nVerdict: {}\n", to_string(diagnosis.verdict()));
  for (const auto& [setting, verdict] : diagnosis.verdicts)
    fmt::print("  {}: {}\n", to_string(setting), to_string(verdict));
  if (diagnosis.cures.empty()) return;
  fmt::print("\nMake these changes{}:\n",
             labelled ? fmt::format(", for a {} of {}", metric,
                                    calibration::format_points(diagnosis.cured_accuracy()))
                      : "");
  print_trials(diagnosis.cures, heading, labelled);
}

class DoctorCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("CARD", card_, "The model's card").required();
    options.add("DATASET", dataset_path_, "A folder of images, a label file or a video; labels make it surer")
        .required();
    options.add("--frames", frames_, "Use at most this many, evenly spaced").within(2, 1e6);
    dataset_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const auto network = pipeline::load_network(card_);
    calibration::TerminalJob terminal;
    const auto dataset = dataset_.open(dataset_path_, network->classes(), terminal.job());
    const Diagnosis diagnosis = calibration::diagnose(network, dataset.spread(frames_), terminal.job());
    warn_of_gaps(dataset);
    json_ ? print_json(diagnosis_json(diagnosis, *network, dataset)) : print_diagnosis(diagnosis, *network);
    return ExitStatus::done;
  }

 private:
  std::filesystem::path card_;
  std::filesystem::path dataset_path_;
  DatasetArguments dataset_;
  int frames_ = 200;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_doctor() { return std::make_unique<DoctorCommand>(); }

}  // namespace spotter::clients
