#include "pipeline/script/script.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "common/files.h"
#include "pipeline/script/python_child.h"

namespace spotter::pipeline {
namespace {

// From the parent.
constexpr char kSetupPacket = 'S';
constexpr char kFramePacket = 'F';
constexpr char kTensorPacket = 'T';
// From the child.
constexpr char kErrorPacket = 'E';
constexpr char kWantsOutputsPacket = 'O';
constexpr char kLoadsNumPyPacket = 'W';

// A script may import large packages.
constexpr double kLoadingPatienceS = 60;
// A script that keeps dying or hanging is started less and less often, so that it holds up no worker.
constexpr int kPromptRestarts = 2;
constexpr double kLongestRestS = 60;
constexpr size_t kMostScriptLabels = 10'000;
constexpr float kHighestConfidence = 1.01f;  // a quantized score may round up
constexpr std::uint64_t kLargestScript = 16 << 20;

PythonChild::Deadline in_seconds(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

std::filesystem::file_time_type time_written(const std::filesystem::path& file) {
  std::error_code gone;
  return std::filesystem::last_write_time(file, gone);
}

bool is_proper(const Box& box) {
  return std::isfinite(box.x + box.y + box.width + box.height) && box.width >= 0 && box.height >= 0;
}

}  // namespace

Script::Script(ScriptOptions options, ScriptModel model)
    : options_(std::move(options)), model_(std::move(model)), written_(time_written(options_.file)) {
  read_file(options_.file, kLargestScript);  // for its message, which is plainer than Python's
  options_.file = std::filesystem::absolute(options_.file);
  for (int i = 0; i < std::ssize(model_.classes); ++i) class_of_name_.emplace(model_.classes[i], i);
  in_context(options_.file.string(), [&] { start(); });
}

Script::~Script() = default;

bool Script::is_current() const { return time_written(options_.file) == written_; }

void Script::start() {
  if (Clock::now() < next_start_)
    fail("it rests after {} failures in a row. The last: {}", losses_, last_loss_);
  try {
    child_ = std::make_unique<PythonChild>(options_.file);
    body_ = pack_setup(model_);
    converse(kSetupPacket, {}, std::max(kLoadingPatienceS, options_.timeout_s));
  } catch (const Error& error) {
    child_.reset();
    count_loss(error.what());
    throw;
  }
}

// Sends body_, and leaves the answer in it.
void Script::converse(char request, const Outputs& outputs, double patience_s) {
  auto deadline = in_seconds(patience_s);
  bool loads_numpy = false;
  for (bool sent = child_->send(request, body_, deadline); sent;) {
    const std::optional<char> kind = child_->receive(body_, deadline);
    if (!kind) break;
    if (std::exchange(loads_numpy, kind == kLoadsNumPyPacket)) deadline = in_seconds(patience_s);
    if (kind == kLoadsNumPyPacket) {
      deadline = in_seconds(kLoadingPatienceS);
    } else if (kind == kWantsOutputsPacket) {
      // The script does not answer for the time that the model takes.
      const auto asked = Clock::now();
      const auto tensors = outputs ? outputs() : std::span<const engine::Tensor>();
      deadline += Clock::now() - asked;
      sent = std::ranges::all_of(tensors, [&](const engine::Tensor& tensor) {
        return child_->send(kTensorPacket,
                            {reinterpret_cast<const char*>(tensor.data()), tensor.type().bytes()}, deadline);
      });
    } else if (kind == kErrorPacket) {
      throw Error(body_);
    } else {
      return;
    }
  }
  const auto [ending, traceback] = std::exchange(child_, nullptr)->end();
  if (!ending.empty()) fail("Python {}{}", ending, traceback);
  fail("no answer within {} s. Make the script quicker, or raise \"script_timeout_s\"{}", patience_s,
       traceback);
}

void Script::count_loss(std::string cause) {
  last_loss_ = std::move(cause);
  if (++losses_ <= kPromptRestarts) return;
  next_start_ = in_seconds(std::min(std::exp2(losses_ - kPromptRestarts), kLongestRestS));
}

void Script::apply(Findings& findings, const Transform& transform, const Outputs& outputs) {
  std::vector<Label>& labels = findings.labels;
  try {
    if (!child_) start();
    pack_frame(findings, transform, body_);
    ask(outputs);
    unpack_labels(body_, labels);
    if (labels.size() > kMostScriptLabels) {
      fail("process() returned {} labels; the most is {}", labels.size(), kMostScriptLabels);
    }
    for (Label& label : labels) complete(label);
  } catch (const Error& error) {
    fail("{}: frame {}: {}", options_.file.string(), findings.stamp.index, error.what());
  }
  if (!std::ranges::is_sorted(labels, std::greater(), &Label::confidence)) {
    std::ranges::stable_sort(labels, std::greater(), &Label::confidence);
  }
}

void Script::ask(const Outputs& outputs) {
  try {
    converse(kFramePacket, outputs, options_.timeout_s);
    losses_ = 0;
  } catch (const Error& error) {
    if (!child_) count_loss(error.what());
    throw;
  }
}

// The name decides the class where the model knows it, and the class gives the name where that is missing.
void Script::complete(Label& label) const {
  const bool known_class = label.class_index >= 0 && label.class_index < std::ssize(model_.classes);
  if (!known_class && label.class_index != Label::kNoClass &&
      (label.class_index < 0 || !model_.classes.empty())) {
    fail("process() returned the class {}, but the model has {} classes", label.class_index,
         model_.classes.size());
  }
  if (label.name.empty()) {
    if (label.class_index == Label::kNoClass)
      fail("process() returned a label with neither `label` nor `class`");
    label.name = known_class ? model_.classes[label.class_index] : std::to_string(label.class_index);
  } else if (!label.best_guess && (!known_class || model_.classes[label.class_index] != label.name)) {
    const auto named = class_of_name_.find(label.name);
    if (named != class_of_name_.end()) label.class_index = named->second;
  }
  if (std::isnan(label.confidence) || label.confidence < 0 || label.confidence > kHighestConfidence) {
    fail("process() returned the confidence {}. Give a number from 0 to 1", label.confidence);
  }
  if (label.box && !is_proper(*label.box)) {
    fail("process() returned the box [{}, {}, {}, {}]. Give x, y, width and height", label.box->x,
         label.box->y, label.box->width, label.box->height);
  }
}

}  // namespace spotter::pipeline
