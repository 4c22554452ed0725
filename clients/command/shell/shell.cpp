#include "clients/command/shell/shell.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>

#include "common/suggest.h"

namespace spotter::clients {
namespace {

template <typename T>
void assign(T& target, const std::string& text, const Option& option) {
  if constexpr (std::is_arithmetic_v<T>) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
    const auto [least, most] = option.range.value_or(std::pair(-1e300, 1e300));
    const bool in_range = target >= least && target <= most;
    if (error == std::errc() && end == text.data() + text.size() && in_range) return;
    throw UsageError(fmt::format("{} takes a {}number{}, not \"{}\"", option.name,
                                 std::is_integral_v<T> ? "whole " : "",
                                 option.range ? fmt::format(" from {} to {}", least, most) : "", text));
  } else {
    if (!option.choices.empty() && std::ranges::find(option.choices, text) == option.choices.end()) {
      throw UsageError(
          fmt::format("{} does not take \"{}\"; {}", option.name, text, suggest(text, option.choices)));
    }
    target = text;
  }
}

template <typename T>
void assign(std::optional<T>& target, const std::string& text, const Option& option) {
  assign(target.emplace(), text, option);
}

template <typename T>
void assign(std::vector<T>& target, const std::string& text, const Option& option) {
  assign(target.emplace_back(), text, option);
}

template <typename T>
CLI::Option* bind_option(CLI::App& app, const Option& option, T* target) {
  constexpr bool is_list = requires {
    typename T::value_type::value_type;
    target->capacity();
  };
  const auto take = [target, &option](const CLI::results_t& texts) {
    if constexpr (is_list) target->clear();
    for (const std::string& text : texts) assign(*target, text, option);
    return true;
  };
  CLI::Option* bound = app.add_option(option.name, CLI::callback_t(take), option.help);
  const bool positional = !option.name.starts_with('-');
  if constexpr (is_list) bound->expected(1, -1)->allow_extra_args(positional);
  if constexpr (std::is_arithmetic_v<T>) bound->default_str(fmt::format("{}", *target));
  if constexpr (std::is_same_v<T, std::string>) bound->default_str(*target);
  if (option.is_required) bound->default_str("");

  const bool numeric = std::is_arithmetic_v<T> || requires { target->has_value(); };
  std::string shown = positional                                 ? ""
                      : numeric                                  ? "N"
                      : std::is_same_v<T, std::filesystem::path> ? "PATH"
                                                                 : "TEXT";
  if (!option.choices.empty()) shown = fmt::format("{}", fmt::join(option.choices, "|"));
  return bound->type_name(option.value_name.empty() ? shown : option.value_name);
}

CLI::Option* bind_option(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag_callback(
      option.name, [target] { *target = true; }, option.help);
}

struct Subcommand {
  std::unique_ptr<Command> command;
  Options options;
  CLI::App* parser = nullptr;
};

ExitStatus parse_and_run(std::span<const CommandEntry> commands, int argc, char** argv) {
  CLI::App app("Spotter turns video into labels on ordinary CPUs.", "spotter");
  app.set_version_flag("--version", "spotter " SPOTTER_VERSION);
  app.require_subcommand(0, 1);
  std::deque<Subcommand> subcommands;
  std::vector<std::string> names;
  for (const CommandEntry& entry : commands) {
    names.emplace_back(entry.name);
    Subcommand& added = subcommands.emplace_back(
        Subcommand{entry.make(), Options(), app.add_subcommand(entry.name, entry.summary)});
    added.command->declare(added.options);
    for (const Option& option : added.options.all()) {
      std::visit([&](auto* target) { return bind_option(*added.parser, option, target); }, option.target)
          ->required(option.is_required);
    }
  }
  if (argc > 1 && argv[1][0] != '-' && std::ranges::find(names, argv[1]) == names.end()) {
    throw UsageError(fmt::format("there is no command \"{}\"; {}", argv[1], suggest(argv[1], names)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitStatus::done;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (Subcommand& subcommand : subcommands) {
    if (subcommand.parser->parsed()) return subcommand.command->run();
  }
  fmt::print(stderr, "{}", app.help());
  return ExitStatus::wrong_usage;
}

}  // namespace

ExitStatus run_command_line(std::span<const CommandEntry> commands, int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("spotter"));
  spdlog::set_pattern("%^%l%$: %v");
  spdlog::cfg::load_env_levels();
  try {
    const ExitStatus status = parse_and_run(commands, argc, argv);
    if (std::fflush(stdout) != 0) fail("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    fmt::print(stderr, "spotter: {}\nAdd --help for the usage.\n", error.what());
    return ExitStatus::wrong_usage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "spotter: {}\n", error.what());
    return ExitStatus::failed;
  }
}

}  // namespace spotter::clients
