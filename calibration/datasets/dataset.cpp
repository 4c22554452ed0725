#include "calibration/datasets/dataset.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <condition_variable>
#include <numeric>
#include <set>

#include "calibration/images/image.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

// Lets threads through one at a time, in the order of their numbers.
class Turnstile {
 public:
  // Waits for the turn, and does nothing if the pass has been abandoned.
  void pass(size_t number, const std::function<void()>& step) {
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return next_ == number || abandoned_; });
    if (abandoned_) return;
    step();
    ++next_;
    moved_.notify_all();
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    moved_.notify_all();
  }

 private:
  std::mutex mutex_;  // guards the rest
  std::condition_variable moved_;
  size_t next_ = 0;
  bool abandoned_ = false;
};

// Pictures are often scaled after they were labelled. Another shape means that the labels are for another
// picture, or for this one before it was turned.
void scale_to(pipeline::Size picture, pipeline::Size labelled, std::vector<Truth>& truths) {
  if (labelled.width <= 0 || labelled.height <= 0 || labelled == picture) return;
  const float across = 1.0f * picture.width / labelled.width;
  const float down = 1.0f * picture.height / labelled.height;
  const bool in_fractions = labelled == pipeline::Size{1, 1};
  if (!in_fractions && std::abs(across / down - 1) > 0.02f) {
    fail("its labels are for a picture of {}x{}, but upright it is {}x{}", labelled.width, labelled.height,
         picture.width, picture.height);
  }
  for (Truth& truth : truths) {
    const Box& box = truth.box;
    truth.box = {box.x * across, box.y * down, box.width * across, box.height * down};
  }
}

Sample make_sample(size_t index, const Item& item, Pixels pixels) {
  Sample sample{index, std::move(pixels.frame), item.truths, std::move(pixels.served)};
  if (sample.truths) scale_to(sample.frame.format.upright(), item.labelled_size, *sample.truths);
  return sample;
}

}  // namespace

struct Dataset::Contents {
  void match_classes(const std::vector<std::string>& model_classes, const ClassMap& map);
  void renumber_truths(const std::vector<int>& model_class);
  std::optional<Sample> load(const Catalogue::Loader& loader, size_t position, size_t index);

  Catalogue catalogue;
  std::vector<UnmatchedClass> unmatched;
  std::vector<bool> covered;
  std::mutex mutex;  // guards skipped
  std::set<Skipped> skipped;
};

void Dataset::Contents::match_classes(const std::vector<std::string>& model_classes, const ClassMap& map) {
  std::vector<size_t> labels(catalogue.classes.size());
  for (const Item& item : catalogue.items) {
    if (!item.truths) continue;
    for (const Truth& truth : *item.truths) ++labels[truth.class_index];
  }
  const ClassMatcher matcher(model_classes, map);
  std::vector<int> model_class(labels.size(), -1);
  covered.resize(model_classes.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    try {
      model_class[i] = matcher.find(catalogue.classes[i]);
      covered[model_class[i]] = true;
    } catch (const Error& error) {
      if (labels[i] > 0) unmatched.push_back({catalogue.classes[i], labels[i], error.what()});
    }
  }
  renumber_truths(model_class);
}

void Dataset::Contents::renumber_truths(const std::vector<int>& model_class) {
  for (Item& item : catalogue.items) {
    if (!item.truths) continue;
    for (Truth& truth : *item.truths) truth.class_index = model_class[truth.class_index];
    std::erase_if(*item.truths, [](const Truth& truth) { return truth.class_index < 0; });
    if (catalogue.labelling == Labelling::classes && item.truths->empty()) item.truths.reset();
  }
}

std::optional<Sample> Dataset::Contents::load(const Catalogue::Loader& loader, size_t position,
                                              size_t index) {
  const Item& item = catalogue.items[position];
  try {
    return make_sample(index, item, loader ? loader(position) : Pixels{read_image(item.file)});
  } catch (const Error& error) {
    const std::lock_guard lock(mutex);
    skipped.insert({item.name, error.what()});
    return std::nullopt;
  }
}

Dataset::Dataset(Catalogue catalogue, const std::vector<std::string>& model_classes, const ClassMap& map)
    : contents_(std::make_shared<Contents>()), positions_(catalogue.items.size()) {
  std::iota(positions_.begin(), positions_.end(), 0);
  contents_->skipped.insert(catalogue.skipped.begin(), catalogue.skipped.end());
  if (model_classes.empty()) {
    catalogue.labelling = Labelling::none;
    for (Item& item : catalogue.items) item.truths.reset();
  }
  contents_->catalogue = std::move(catalogue);
  if (!model_classes.empty()) contents_->match_classes(model_classes, map);
}

const Item& Dataset::item(size_t index) const { return contents_->catalogue.items[positions_.at(index)]; }
const std::string& Dataset::format() const { return contents_->catalogue.format; }
Labelling Dataset::labelling() const { return contents_->catalogue.labelling; }
bool Dataset::model_labelled() const { return contents_->catalogue.model_labelled; }
Sampling Dataset::sampling() const { return contents_->catalogue.sampling; }
const std::vector<UnmatchedClass>& Dataset::unmatched_classes() const { return contents_->unmatched; }
const std::vector<bool>& Dataset::covered_classes() const { return contents_->covered; }

bool Dataset::can_score(Task task) const {
  if (labelling() != labelling_for(task)) return false;
  return std::ranges::any_of(positions_, [&](size_t position) {
    const auto& truths = contents_->catalogue.items[position].truths;
    return truths && std::ranges::any_of(*truths, &Truth::counts);
  });
}

Dataset Dataset::subset(std::span<const size_t> indices) const {
  std::set<size_t> chosen;
  for (const size_t index : indices) chosen.insert(positions_.at(index));
  Dataset result = *this;
  result.positions_.assign(chosen.begin(), chosen.end());
  return result;
}

Dataset Dataset::spread(size_t count) const {
  std::vector<size_t> indices(std::min(count, size()));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = (2 * i + 1) * size() / (2 * indices.size());
  return subset(indices);
}

std::vector<Skipped> Dataset::skipped() const {
  const std::lock_guard lock(contents_->mutex);
  return {contents_->skipped.begin(), contents_->skipped.end()};
}

void Dataset::for_each(Job& job, const std::string& stage, const Visit& work, const Visit& in_order) const {
  job.begin(stage, size());
  const Catalogue& catalogue = contents_->catalogue;
  const Catalogue::Loader loader = catalogue.open ? catalogue.open(job) : nullptr;
  Turnstile entrance;
  Turnstile exit;
  std::atomic<size_t> readable{0};
  const auto visit = [&](size_t index, int slot) {
    std::optional<Sample> sample;
    const auto load = [&] { sample = contents_->load(loader, positions_[index], index); };
    catalogue.sequential ? entrance.pass(index, load) : load();
    if (sample) work(*sample, slot);
    if (in_order) exit.pass(index, [&] { sample ? in_order(*sample, slot) : void(); });
    readable += sample.has_value();
    job.advance();
  };
  job.pool().for_each(size(), [&](size_t index, int slot) {
    try {
      visit(index, slot);
    } catch (...) {
      entrance.abandon();
      exit.abandon();
      throw;
    }
  });
  if (readable == 0 && size() > 0) {
    const Skipped example = skipped().front();
    fail("none of the {} images can be read; {}: {}", size(), example.name, example.reason);
  }
}

}  // namespace spotter::calibration
