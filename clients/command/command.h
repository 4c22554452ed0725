#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/error.h"

namespace spotter::clients {

enum class ExitStatus { done = 0, failed = 1, wrong_usage = 2 };

// Arguments that do not go together. Any other exception gives ExitStatus::failed.
class UsageError : public Error {
 public:
  using Error::Error;
};

// One argument. A name such as "--out" makes an option, which is a flag if its target is a bool; a name
// such as "MODEL" makes a positional argument. The target's value beforehand is the default. An option
// with a vector for its target may be repeated.
struct Option {
  using Target =
      std::variant<bool*, int*, double*, std::string*, std::filesystem::path*, std::optional<int>*,
                   std::optional<double>*, std::vector<std::string>*, std::vector<std::filesystem::path>*>;

  Option& required() {
    is_required = true;
    return *this;
  }
  Option& within(double least, double most) {
    range = {least, most};
    return *this;
  }
  Option& one_of(std::vector<std::string> names) {
    choices = std::move(names);
    return *this;
  }
  // What the help calls the value, such as "FILE".
  Option& shown_as(std::string text) {
    value_name = std::move(text);
    return *this;
  }

  std::string name;
  Target target;
  std::string help;
  bool is_required = false;
  std::optional<std::pair<double, double>> range;
  std::vector<std::string> choices;
  std::string value_name;
};

// A command's arguments as plain data, so that only shell/ compiles CLI11.
class Options {
 public:
  template <typename T>
  Option& add(std::string name, T& target, std::string help) {
    return all_.emplace_back(Option{std::move(name), &target, std::move(help)});
  }
  void add_json(bool& target) { add("--json", target, "Print JSON in place of text"); }

  const std::deque<Option>& all() const { return all_; }

 private:
  std::deque<Option> all_;
};

// A subcommand. Results go to standard output; progress and logs (spdlog) go to standard error.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  virtual ExitStatus run() = 0;
};

struct CommandEntry {
  const char* name;
  std::unique_ptr<Command> (*make)();
  const char* summary;
};

}  // namespace spotter::clients
