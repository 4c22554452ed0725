#include <fmt/format.h>

#include "clients/command/versions/commands.h"
#include "clients/command/versions/model_command.h"

namespace spotter::clients {
namespace {

class VersionsCommand : public ModelCommand {
  Json ask() const override { return call("versions"); }

  void print(const Json& result) const override {
    const auto mark = [&](const Json& model) {
      return model.at("version") == result.at("running").at("version") ? "running" : "";
    };
    Table table({"Version", "", "Swapped in", "Origin"});
    for (const Json& swap : result.at("history")) {
      table.add(
          {text_of(swap.at("version")), mark(swap), text_of(swap.at("time")), origin_of(swap.at("report"))});
    }
    const Json& configured = result.at("configured");
    table.add({text_of(configured.at("version")), mark(configured), "",
               fmt::format("configured: {}, {}", text_of(configured.at("name")),
                           text_of(configured.at("precision")))});
    table.print();
  }

  static std::string origin_of(const Json& report) {
    if (report.is_null()) return "its report is missing";
    const Json& made = report.at("quantization");
    std::vector<std::string> streams;
    for (const auto& stream : report.at("origin").at("replaced").items())
      streams.push_back(printable(stream.key()));
    return fmt::format("{} frames of {}; agreement with FP32 {:.3f}", made.value("calibration_frames", 0),
                       fmt::join(streams, ", "), made.value("int8", 0.0));
  }
};

class RollbackCommand : public ModelCommand {
  Json ask() const override { return call("rollback"); }
  void print(const Json& result) const override { fmt::print("{}\n", text_of(result.at("text"))); }
};

}  // namespace

std::unique_ptr<Command> make_versions_command() { return std::make_unique<VersionsCommand>(); }
std::unique_ptr<Command> make_rollback_command() { return std::make_unique<RollbackCommand>(); }

}  // namespace spotter::clients
