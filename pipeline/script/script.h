#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "pipeline/script/protocol.h"
#include "pipeline/script/script_options.h"

namespace spotter::pipeline {

class PythonChild;

// The user's `process(frame)`, in a child process that is started again when it dies or hangs.
class Script {
 public:
  // Called only if the script asks for the outputs.
  using Outputs = std::function<std::span<const engine::Tensor>()>;

  // Loads the script, and throws if that fails.
  Script(ScriptOptions options, ScriptModel model);
  ~Script();

  // Replaces the labels by the script's, the most confident first. An Error has the traceback, and concerns
  // this frame alone.
  void apply(Findings& findings, const Transform& transform, const Outputs& outputs);

  // Whether the file is still the one that was loaded first.
  bool is_current() const;

 private:
  using Clock = std::chrono::steady_clock;

  void start();
  void converse(char request, const Outputs& outputs, double patience_s);
  void ask(const Outputs& outputs);
  void count_loss(std::string cause);
  void complete(Label& label) const;

  ScriptOptions options_;
  ScriptModel model_;
  std::map<std::string, int> class_of_name_;
  std::filesystem::file_time_type written_;
  std::unique_ptr<PythonChild> child_;
  std::string body_;  // of the packet that is sent or was received

  int losses_ = 0;  // of the child, since the last answer
  std::string last_loss_;
  Clock::time_point next_start_;
};

}  // namespace spotter::pipeline
