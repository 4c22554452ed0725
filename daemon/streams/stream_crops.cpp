// A stream that is a later stage of a cascade. It runs on its parent's worker, and its labels leave in its
// parent's messages. To observers each crop is a frame, so a stage is audited and recalibrated like any
// model.
#include "common/error.h"
#include "daemon/streams/stream.h"

namespace spotter::daemon {

// A stage that fails on a crop gives no label, and the frame is published all the same.
pipeline::Stage::Answer StageLink::classify(const pipeline::Frame& crop) {
  return {stream->label_crop(crop, labels_), labels_};
}

NetworkPtr StageLink::network() const { return stream->network(); }

NetworkPtr Stream::label_crop(const pipeline::Frame& crop, std::vector<pipeline::Label>& labels) {
  const bool live = status().live;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Recipe> recipe = recipe_;
  const std::int64_t seq = status_.source.decoded++;
  announce_model(*recipe->model->network());
  lock.unlock();

  labels.clear();
  try {
    auto workspace = recipe->model->borrow();
    const pipeline::Findings& findings = recipe->path->label(*workspace, crop, &context_.scheduler.pool());
    labels = findings.labels;
    const ServedFrame served{crop, *workspace, *recipe->path, findings, seq, live};
    for (const auto& observer : recipe->observers) observer->observe(served);
    recipe->model->give_back(std::move(workspace));
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return recipe->model->network();
}

}  // namespace spotter::daemon
