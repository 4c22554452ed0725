#include "pipeline/path/label_path.h"

#include <algorithm>

#include "common/error.h"
#include "common/suggest.h"
#include "pipeline/reuse/reuser.h"
#include "pipeline/scene/label_filter.h"
#include "pipeline/scene/scene.h"
#include "pipeline/scene/smoother.h"
#include "pipeline/scene/stream_clock.h"
#include "pipeline/script/script.h"

namespace spotter::pipeline {
namespace {

// A script may give any labels, so this is for a path without one.
void check_suited(const Network& network, const PathOptions& options) {
  const auto check = [&](const std::vector<std::string>& names, const std::string& owner) {
    for (const std::string& name : names) {
      if (std::ranges::find(network.classes(), name) != network.classes().end()) continue;
      fail("{} names \"{}\", but the model has no such class; {}", owner, name,
           suggest(name, network.classes()));
    }
  };
  const SceneOptions& scene = options.scene;
  if (scene.needs_boxes() && network.task() != Task::detect) {
    fail(
        "tracks, zones, lines, masks, sizes and stages need boxes, and {} is no detector. A classifier takes "
        "\"smooth_s\"",
        network.name());
  }
  check(scene.classes, "\"classes\"");
  for (const Zone& zone : scene.zones) check(zone.classes, fmt::format("the zone \"{}\"", zone.name));
  for (const Line& line : scene.lines) check(line.classes, fmt::format("the line \"{}\"", line.name));
  for (const StageOptions& stage : options.stages)
    check(stage.classes, fmt::format("the stage \"{}\"", stage.name));
}

ScriptModel script_model(const Network& network) {
  ScriptModel model{network.classes(), network.output_names(), network.model()->outputs()};
  model.outputs.resize(model.output_names.size());
  return model;
}

Thresholds lowered_to(float most, Thresholds thresholds) {
  thresholds.standard = std::min(thresholds.standard, most);
  for (auto& [name, threshold] : thresholds.per_class) threshold = std::min(threshold, most);
  return thresholds;
}

}  // namespace

// Each is absent unless the options ask for it.
struct LabelPath::Steps {
  LabelFilter filter;
  StreamClock clock;
  std::optional<Reuser> reuser;
  std::optional<Smoother> smoother;
  std::optional<Script> script;
  std::optional<Scene> scene;
  std::optional<Cascade> cascade;
  std::optional<Selection> with_weak;  // for the findings that keep a track alive
  std::vector<Label> weak;
};

LabelPath::LabelPath(const Network& network, const PathOptions& options, Stages stages)
    : options_(options),
      selection_(options.thresholds, network.classes()),
      steps_(new Steps{LabelFilter(options.scene)}) {
  if (options.reuse == Reuse::automatic) steps_->reuser.emplace();
  ScriptOptions script = options.script;
  if (script.file.empty()) script.file = network.card().script;
  if (script.file.empty()) {
    check_suited(network, options);
  } else {
    steps_->script.emplace(script, script_model(network));
  }
  if (options.scene.smooth_s > 0) {
    if (network.task() != Task::classify) {
      fail("\"smooth_s\" is for classifiers, and {} is none. A detector takes \"track\"", network.name());
    }
    steps_->smoother.emplace(network.classes(), options.scene.smooth_s);
  }
  if (const auto& track = options.scene.track) {
    steps_->scene.emplace(options.scene);
    if (network.task() == Task::detect) {
      steps_->with_weak.emplace(lowered_to(track->keep_threshold, options.thresholds), network.classes());
    }
  }
  if (!options.stages.empty()) steps_->cascade.emplace(options.stages, std::move(stages));
}

LabelPath::~LabelPath() = default;

const Findings& LabelPath::label(Workspace& workspace, const Frame& frame, WorkerPool* pool) {
  workspace.load(frame);
  run_ahead(workspace, pool);
  return conclude(workspace, &frame);
}

const Findings& LabelPath::label(Workspace& workspace, const ServedInput& input, WorkerPool* pool) {
  workspace.load(input);
  run_ahead(workspace, pool);
  return conclude(workspace);
}

void LabelPath::run_ahead(Workspace& workspace, WorkerPool* pool) const {
  if (!steps_->reuser || steps_->reuser->expects_dense()) workspace.run(pool);
}

std::optional<ReuseReport> LabelPath::reuse() const {
  return steps_->reuser ? std::optional(steps_->reuser->report()) : std::nullopt;
}

const Findings& LabelPath::conclude(Workspace& workspace, const Frame* frame) {
  Steps& steps = *steps_;
  notice_cut(workspace);
  if (steps.reuser) steps.reuser->run(workspace, selection_);
  findings_.events.clear();
  const double now_s = steps.clock.advance(findings_.stamp);
  decode(workspace, now_s);
  if (steps.script) {
    steps.script->apply(findings_, workspace.transform(), [&] {
      return workspace.outputs().first(workspace.network()->output_names().size());
    });
  }
  steps.filter.apply(findings_.labels, findings_.size);
  if (steps.smoother) steps.smoother->watch(findings_, now_s);
  if (!steps.scene) return findings_;

  steps.filter.apply(steps.weak, findings_.size);
  const std::span<Track> tracks = steps.scene->follow(findings_, steps.weak, now_s);
  if (steps.cascade && frame) steps.cascade->apply(*frame, tracks, now_s, findings_);
  steps.scene->report(findings_);
  return findings_;
}

void LabelPath::decode(const Workspace& workspace, double now_s) {
  Steps& steps = *steps_;
  std::vector<Label>& labels = findings_.labels;
  if (steps.smoother) {
    workspace.decode(steps.smoother->candidates(), labels);
    steps.smoother->smooth(labels, selection_, now_s);
  } else if (steps.with_weak) {
    workspace.decode(*steps.with_weak, labels);
    const auto is_weak = [&](const Label& label) {
      return label.confidence < selection_.threshold(label.class_index);
    };
    steps.weak.clear();
    std::ranges::copy_if(labels, std::back_inserter(steps.weak), is_weak);
    std::erase_if(labels, is_weak);
  } else {
    workspace.decode(selection_, labels);
  }
}

// Takes on the stamp and size of the frame that the workspace has loaded.
void LabelPath::notice_cut(const Workspace& workspace) {
  if (workspace.stamp().epoch != findings_.stamp.epoch || workspace.transform().frame != findings_.size)
    cut();
  findings_.stamp = workspace.stamp();
  findings_.size = workspace.transform().frame;
}

void LabelPath::cut() {
  if (steps_->reuser) steps_->reuser->cut();
  if (steps_->smoother) steps_->smoother->cut();
  if (steps_->scene) steps_->scene->cut();
}

const Findings& LabelPath::finish() {
  findings_.labels.clear();
  findings_.events.clear();
  if (steps_->scene) steps_->scene->finish(findings_);
  return findings_;
}

void LabelPath::take_over(LabelPath& earlier) {
  Steps& theirs = *earlier.steps_;
  if (!steps_->scene || !theirs.scene) return;
  steps_->scene->count_on_from(*theirs.scene);
  if (options_.scene != earlier.options_.scene || options_.stages != earlier.options_.stages) return;
  std::swap(steps_->scene, theirs.scene);
  steps_->clock = theirs.clock;
}

bool LabelPath::is_current() const { return !steps_->script || steps_->script->is_current(); }

}  // namespace spotter::pipeline
