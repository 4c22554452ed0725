#include "calibration/evaluation/predict.h"

#include "pipeline/path/label_path.h"

namespace spotter::calibration {
namespace {

// One network on one worker.
struct Scorer {
  Scorer(const NetworkPointer& network, float floor)
      : workspace(network), path(*network, {.thresholds = scoring_thresholds(network->task(), floor)}) {}

  pipeline::Workspace workspace;
  pipeline::LabelPath path;
};

}  // namespace

pipeline::Thresholds scoring_thresholds(Task task, float floor) {
  return pipeline::Thresholds::for_scoring(task == Task::classify ? 0 : floor);
}

void load_sample(pipeline::Workspace& workspace, const Sample& sample) {
  sample.served ? workspace.load(*sample.served) : workspace.load(sample.frame);
}

std::vector<Predictions> predict(const std::vector<NetworkPointer>& networks, const Dataset& dataset,
                                 Job& job, const std::string& stage, float floor) {
  std::vector<Predictions> results(networks.size(), Predictions(dataset.size()));
  std::vector<bool> labelled;
  for (const NetworkPointer& network : networks)
    labelled.push_back(dataset.labelling() == labelling_for(network->task()));
  std::vector<char> readable(dataset.size());
  std::vector<std::vector<std::unique_ptr<Scorer>>> scorers(job.pool().size());
  dataset.for_each(job, stage, [&](const Sample& sample, int slot) {
    for (size_t i = 0; i < networks.size(); ++i) {
      if (scorers[slot].size() == i) scorers[slot].push_back(std::make_unique<Scorer>(networks[i], floor));
      auto& [workspace, path] = *scorers[slot][i];
      const pipeline::Findings& findings =
          sample.served ? path.label(workspace, *sample.served) : path.label(workspace, sample.frame);
      results[i][sample.index] = {sample.index, findings_of(findings.labels),
                                  labelled[i] ? sample.truths : std::nullopt};
    }
    readable[sample.index] = true;
  });
  for (Predictions& predictions : results) {
    for (size_t index = 0; index < predictions.size(); ++index) predictions[index].index = index;
    std::erase_if(predictions, [&](const Prediction& prediction) { return !readable[prediction.index]; });
  }
  return results;
}

}  // namespace spotter::calibration
