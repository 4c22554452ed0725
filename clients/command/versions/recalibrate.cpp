#include <spdlog/spdlog.h>

#include "clients/command/versions/commands.h"
#include "clients/command/versions/model_command.h"

namespace spotter::clients {
namespace {

std::string old_and_new(const Json& row, const char* figure) {
  const auto shown = [&](const char* model) {
    const Json& value = row.at(model).at(figure);
    return value.is_null() ? "-" : fmt::format("{:.3f}", value.get<double>());
  };
  return row.at("running").at(figure).is_null() && row.at("candidate").at(figure).is_null()
             ? ""
             : shown("running") + " -> " + shown("candidate");
}

class RecalibrateCommand : public ModelCommand {
  void declare_own(Options& options) override {
    options.add("--dry-run", dry_run_, "Make and compare a new model, but keep the old one");
    options.add("--together", together_,
                "Make one model for all streams that have this one's configured model");
    options.add("--allow-gaps", allow_gaps_,
                "Go on although the stream has seen light that the captured frames lack");
    options
        .add("--max-drop", max_drop_, "The most that the new model's agreement with FP32 may fall short of 1")
        .within(0, 1);
    options.add("--frames", frames_, "The most frames to calibrate on").within(1, 1e6);
  }

  Json ask() const override {
    return call("recalibrate", {{"wait", true},
                                {"dry_run", dry_run_},
                                {"together", together_},
                                {"allow_gaps", allow_gaps_},
                                {"max_drop", max_drop_},
                                {"frames", frames_}});
  }

  bool succeeded(const Json& result) const override {
    const bool kept_back = result.at("state") == "refused" || result.at("state") == "failed";
    if (kept_back) spdlog::error("{}", text_of(result.at("text")));
    return !kept_back;
  }

  void print(const Json& result) const override {
    if (result.contains("coverage")) print_coverage(result["coverage"]);
    if (result.contains("comparison")) print_comparison(result["comparison"]);
    if (result.contains("quantization")) {
      const Json& made = result["quantization"];
      fmt::print("The new model has {} layers in INT8 and {} in float.\n", made.value("int8_layers", 0),
                 made.at("float_layers").size());
    }
    if (result.at("state") != "refused" && result.at("state") != "failed")
      fmt::print("{}\n", text_of(result.at("text")));
    std::fflush(stdout);
  }

  static void print_coverage(const Json& rows) {
    if (rows.empty()) return;
    Table table({"Stream", "Light", ">Share of time", ">Calibration frames", ">Accuracy frames", ""});
    for (const Json& row : rows) {
      table.add({text_of(row.at("stream")), text_of(row.at("light")),
                 fmt::format("{:.0f}%", 100 * row.value("seen", 0.0)), row.at("calibration").dump(),
                 row.at("accuracy").dump(), row.at("covered") == true ? "" : "too few"});
    }
    fmt::print("{}\n", table.text());
  }

  static void print_comparison(const Json& rows) {
    Table table(
        {"Stream", "Light", ">Frames", ">Agreement with FP32", ">Score error", ">Accuracy by labels", ""});
    for (const Json& row : rows) {
      table.add({text_of(row.at("stream")), text_of(row.at("light")), row.at("frames").dump(),
                 old_and_new(row, "agreement"), old_and_new(row, "score_error"), old_and_new(row, "accuracy"),
                 row.contains("objection") ? "worse" : ""});
    }
    fmt::print("{}\n", table.text());
  }

  bool dry_run_ = false;
  bool together_ = false;
  bool allow_gaps_ = false;
  double max_drop_ = 0.01;
  int frames_ = 300;
};

}  // namespace

std::unique_ptr<Command> make_recalibrate_command() { return std::make_unique<RecalibrateCommand>(); }

}  // namespace spotter::clients
