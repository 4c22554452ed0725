#include "calibration/capture/captured_dataset.h"

#include <fmt/core.h>

#include <algorithm>

#include "calibration/images/image.h"
#include "calibration/sampling/sighting.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

std::vector<Truth> truths_of(const std::vector<StoredLabel>& labels, std::vector<std::string>& classes) {
  std::vector<Truth> truths;
  for (const StoredLabel& label : labels) {
    const int index = std::ranges::find(classes, label.name) - classes.begin();
    if (index == std::ssize(classes)) classes.push_back(label.name);
    truths.push_back({index, label.box, label.crowd});
  }
  return truths;
}

// Opening the store for each frame keeps the daemon from waiting long for its lock.
Pixels load_captured(const CapturedFrame& frame, const std::string& fitting) {
  CaptureStore store(frame.folder);
  if (frame.fitting != fitting) {
    if (const auto picture = store.picture(frame.id)) return {decode_image(*picture)};
  } else if (auto input = store.input(frame)) {
    const auto served = std::make_shared<const pipeline::ServedInput>(std::move(*input));
    return {frame_of_input(*served), served};
  }
  fail("it has been evicted");
}

}  // namespace

Dataset captured_dataset(std::vector<CapturedFrame> frames, const pipeline::Network& network) {
  Catalogue catalogue{
      .format = "captured frames", .sampling = Sampling::consecutive, .classes = network.classes()};
  for (const CapturedFrame& frame : frames) {
    catalogue.items.push_back({fmt::format("{} frame {}", frame.folder.filename().string(), frame.id)});
    if (!frame.corrections) continue;
    catalogue.labelling = labelling_for(network.task());
    catalogue.items.back().truths = truths_of(*frame.corrections, catalogue.classes);
  }
  const auto shared = std::make_shared<const std::vector<CapturedFrame>>(std::move(frames));
  catalogue.open = [shared, fitting = fitting_of(network)](const Job&) {
    return [=](size_t position) { return load_captured((*shared)[position], fitting); };
  };
  return {std::move(catalogue), network.classes()};
}

}  // namespace spotter::calibration
