#include "calibration/evaluation/predict.h"

#include "common/error.h"
#include "pipeline/path/label_path.h"

namespace spotter::calibration {
namespace {

// One network on one worker.
struct Scorer {
  Scorer(const NetworkPointer& network, float floor)
      : workspace(network), path(*network, {.thresholds = scoring_thresholds(network->task(), floor)}) {}

  std::vector<Finding> find(const Sample& sample, View view) {
    if (view == View::plain) {
      return findings_of(
          (sample.served ? path.label(workspace, *sample.served) : path.label(workspace, sample.frame))
              .labels);
    }
    pipeline::Frame frame = sample.frame;
    pipeline::Orientation& orientation = frame.format.orientation;
    (orientation.transpose ? orientation.flip_y : orientation.flip_x) ^= true;
    auto findings = findings_of(path.label(workspace, frame).labels);
    for (Finding& finding : findings) {
      if (finding.box != Box{})
        finding.box.x = frame.format.upright().width - finding.box.x - finding.box.width;
    }
    return findings;
  }

  pipeline::Workspace workspace;
  pipeline::LabelPath path;
};

}  // namespace

Task scoring_task(const pipeline::Network& network, const Dataset& dataset) {
  if (network.task() != Task::raw) return network.task();
  if (network.card().script.empty())
    fail("{} has neither a decoder nor a script, so it gives no labels", network.name());
  return dataset.labelling() == Labelling::classes ? Task::classify : Task::detect;
}

pipeline::Thresholds scoring_thresholds(Task task, float floor) {
  return pipeline::Thresholds::for_scoring(task == Task::classify ? 0 : floor);
}

void load_sample(pipeline::Workspace& workspace, const Sample& sample) {
  sample.served ? workspace.load(*sample.served) : workspace.load(sample.frame);
}

std::vector<Predictions> predict(const std::vector<NetworkPointer>& networks, const Dataset& dataset,
                                 Job& job, const std::string& stage, float floor, View view) {
  std::vector<Predictions> results(networks.size(), Predictions(dataset.size()));
  std::vector<bool> labelled;
  labelled.reserve(networks.size());
  for (const NetworkPointer& network : networks)
    labelled.push_back(dataset.labelling() == labelling_for(scoring_task(*network, dataset)));
  std::vector<char> readable(dataset.size());
  std::vector<std::vector<std::unique_ptr<Scorer>>> scorers(job.pool().size());
  dataset.for_each(job, stage, [&](const Sample& sample, int slot) {
    for (size_t i = 0; i < networks.size(); ++i) {
      if (scorers[slot].size() == i) scorers[slot].push_back(std::make_unique<Scorer>(networks[i], floor));
      results[i][sample.index] = {sample.index, scorers[slot][i]->find(sample, view),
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
