#include "calibration/quantizer/hold_out.h"

#include <algorithm>
#include <set>
#include <variant>

#include "common/error.h"

namespace spotter::calibration {
namespace {

constexpr size_t kFewestFrames = 8;
constexpr size_t kFewestHeldOut = 50;  // if a fifth is that many
constexpr size_t kMostHeldOut = 500;
constexpr size_t kRunsOfVideo = 40;

// A video's frame has no file, but subsets share their items.
using Identity = std::variant<std::filesystem::path, const Item*>;

Identity identity_of(const Item& item) {
  return item.file.empty() ? Identity(&item) : Identity(std::filesystem::weakly_canonical(item.file));
}

Dataset without(const Dataset& frames, const Dataset& others) {
  std::set<Identity> taken;
  for (size_t index = 0; index < others.size(); ++index) taken.insert(identity_of(others.item(index)));
  std::vector<size_t> kept;
  for (size_t index = 0; index < frames.size(); ++index) {
    if (!taken.contains(identity_of(frames.item(index)))) kept.push_back(index);
  }
  return frames.subset(kept);
}

std::vector<size_t> held_out_of(const Dataset& frames) {
  const size_t count = frames.size();
  if (count < kFewestFrames) {
    fail(
        "{} frames are too few to calibrate on some and check on others. That takes {}, and 100 or more are "
        "better",
        count, kFewestFrames);
  }
  const size_t run =
      frames.sampling() == Sampling::consecutive ? std::max<size_t>(1, count / kRunsOfVideo) : 1;
  const size_t period = std::clamp<size_t>(count / kFewestFrames, 2, 5);
  std::vector<size_t> held;
  for (size_t index = 0; index < count; ++index) {
    if (index / run % period == period / 2) held.push_back(index);
  }
  return held;
}

}  // namespace

FrameSplit split_frames(const Dataset& calibration, const std::optional<Dataset>& validation,
                        size_t most_frames) {
  if (validation) {
    const Dataset others = without(calibration, *validation);
    if (others.size() > 0) return {others.spread(most_frames), *validation};
  }
  // A validation set that holds every calibration frame is split in its place, since it may have labels.
  const Dataset& whole = validation ? *validation : calibration;
  const Dataset held = whole.subset(held_out_of(whole));
  // Whoever asks for few frames wants a quick result.
  const size_t most_held = std::clamp(most_frames * 5 / 2, kFewestHeldOut, kMostHeldOut);
  return {without(calibration, held).spread(most_frames), held.spread(most_held), true};
}

}  // namespace spotter::calibration
