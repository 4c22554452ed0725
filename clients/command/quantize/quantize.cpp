#include "calibration/quantizer/quantize.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibration/jobs/terminal_job.h"
#include "clients/command/accuracy/dataset_arguments.h"
#include "clients/command/output/output.h"
#include "clients/command/quantize/commands.h"

namespace spotter::clients {
namespace {

namespace fs = std::filesystem;

template <typename Enum, size_t kCount>
Enum named(const std::array<std::string_view, kCount>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

bool same_file(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  return fs::equivalent(first, second, missing);
}

void print_float_layers(const calibration::QuantizationReport& report) {
  Table table({"Layer in float", ">Harm", ">Multiplications", ">Added time"});
  for (const auto& layer : report.float_layers) {
    table.add({printable(layer.name), layer.harm ? fmt::format("{:.4f}", *layer.harm) : "as asked",
               fmt::format("{:.1f}%", 100 * layer.share),
               layer.added_ms ? fmt::format("{:.2f} ms", *layer.added_ms) : ""});
  }
  fmt::print("\n{}", table.text());
  if (report.speed) {
    fmt::print("A frame takes {:.2f} ms on one core, and would take {:.2f} ms without the bound.\n",
               report.speed->as_written_ms, report.speed->all_int8_ms);
  }
}

void print_report(const calibration::QuantizationReport& report, const pipeline::Card& card) {
  const calibration::Measurement& measured = report.measured;
  Table table({"", ""});
  table.add({"Wrote", printable(card.file.string() + " and " + card.onnx.filename().string())});
  table.add(
      {"Layers", fmt::format("{} in INT8, {} in float", report.int8_layers, report.float_layers.size())});
  table.add({"Frames", fmt::format("{} to calibrate on, {} {} to check on", report.calibration_frames,
                                   measured.frames, report.held_out ? "held out" : "others")});
  if (measured.labelled) {
    table.add({"Accuracy", fmt::format("{} {:.4f} in FP32, {:.4f} in INT8", measured.metric,
                                       measured.reference, measured.reference - measured.drop.value)});
  }
  if (measured.agreement)
    table.add({"Agreement with FP32", fmt::format("{:.4f}", measured.agreement->value)});
  if (measured.score_error) table.add({"Score error", fmt::format("{:.4f}", measured.score_error->value)});
  const bool excused = measured.drop.value > report.max_drop && measured.allowance > 0;
  table.add({"Drop in " + measured.metric,
             fmt::format("{:.4f} (95% interval {:.4f} to {:.4f}), within {}{}", measured.drop.value,
                         measured.drop.low, measured.drop.high, report.max_drop,
                         excused ? " allowing for sampling noise" : "")});
  table.print();
  if (!report.float_layers.empty()) print_float_layers(report);
}

class QuantizeCommand : public Command {
 public:
  void declare(Options& options) override {
    using calibration::kRangeMethodNames, calibration::kRoundingNames;
    options.add("CARD", card_, "The float model's card").required();
    options.add("--calib", calibration_, "Images or a video like those that the model will see")
        .required()
        .shown_as("DATASET");
    options.add("--validate", validation_, "Where the drop is measured, in place of a part of --calib")
        .shown_as("DATASET");
    options.add("--out", out_, "The new card; its ONNX file is written beside it")
        .required()
        .shown_as("NEW.json");
    options
        .add("--max-drop", options_.max_drop,
             "The most that mAP, top-1 or, without labels, agreement with FP32 may fall")
        .within(0, 1);
    options.add("--frames", options_.most_frames, "The most frames to calibrate on").within(1, 1e6);
    options.add("--keep-float", options_.keep_float, "Leave this layer in float").shown_as("LAYER");
    options.add("--ranges", ranges_, "How the activations' ranges are chosen")
        .one_of({kRangeMethodNames.begin(), kRangeMethodNames.end()});
    options.add("--percentile", percentile_, "For --ranges percentile (default 99.99)").within(90, 100);
    options.add("--symmetric", options_.fit.symmetric, "Centre signed activations on zero");
    options.add("--per-tensor", options_.fit.per_tensor,
                "One activation scale for each tensor, not for each channel");
    options.add("--rounding", rounding_, "How the weights are rounded")
        .one_of({kRoundingNames.begin(), kRoundingNames.end()});
    options.add("--no-bias-correction", no_bias_correction_, "Leave the biases as they are");
    options.add("--full-weights", full_weights_,
                "Use the weights' whole range, which is slower on AVX2 without VNNI");
    options.add("--no-channel-check", no_channel_check_, "Do not test the card's channel order first");
    datasets_.declare(options);
    options.add("--validate-split", validation_split_, "The split of --validate, where it has several")
        .shown_as("NAME");
    options.add_json(json_);
  }

  ExitStatus run() override {
    settle_options();
    const pipeline::Card given = pipeline::read_card(card_);
    const calibration::SourceModel source = calibration::load_source_model(given);
    if (source.card.file != given.file) {
      spdlog::info("{} is quantized already; quantizing its reference {}", card_.string(),
                   source.card.file.string());
    }
    const pipeline::Card card = calibration::quantized_card(source, out_);
    check_destination(card, source.card);

    calibration::TerminalJob terminal;
    const calibration::Quantization result = quantize(source, terminal.job());
    terminal.job().throw_if_cancelled();
    fs::create_directories(card.file.parent_path());
    calibration::write_model(card, result.onnx);

    const auto& channels = result.report.channel_check;
    if (channels && channels->verdict == calibration::Verdict::suspect) spdlog::warn("{}", channels->reason);
    if (json_) {
      Json document{
          {"card", card.file.string()}, {"onnx", card.onnx.string()}, {"reference", card.reference.string()}};
      document.update(to_json(result.report));
      print_json(document);
    } else {
      print_report(result.report, card);
    }
    return ExitStatus::done;
  }

 private:
  void settle_options() {
    calibration::FitOptions& fit = options_.fit;
    fit.ranges = named<calibration::RangeMethod>(calibration::kRangeMethodNames, ranges_);
    fit.rounding = named<calibration::Rounding>(calibration::kRoundingNames, rounding_);
    fit.percentile = percentile_.value_or(fit.percentile);
    fit.bias_correction = !no_bias_correction_;
    fit.avx2_safe = !full_weights_;
    options_.check_channels = !no_channel_check_;
    if (percentile_ && fit.ranges != calibration::RangeMethod::percentile) {
      throw UsageError("--percentile needs --ranges percentile");
    }
    if (!validation_split_.empty() && validation_.empty())
      throw UsageError("--validate-split needs --validate");
    if (out_.extension() != ".json") throw UsageError("--out names the new card, such as int8.json");
  }

  // Before the long work, not after it.
  static void check_destination(const pipeline::Card& card, const pipeline::Card& original) {
    for (const fs::path& file : {card.file, card.onnx}) {
      if (same_file(file, original.file) || same_file(file, original.onnx)) {
        fail("--out would replace {}, which is the float original. Choose another name", file.string());
      }
      if (fs::is_directory(file)) fail("{} is a folder. Choose another name for --out", file.string());
    }
    fs::path folder = card.file.parent_path();
    while (!fs::exists(folder)) folder = folder.parent_path();
    if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0) {
      fail("{} is no folder that can be written to. Choose another place for --out", folder.string());
    }
  }

  calibration::Quantization quantize(const calibration::SourceModel& source, calibration::Job& job) const {
    const auto& classes = source.network->classes();
    const calibration::Dataset frames = datasets_.open(calibration_, classes, job);
    std::optional<calibration::Dataset> validation;
    if (!validation_.empty())
      validation = datasets_.with_split(validation_split_).open(validation_, classes, job);
    const auto warn = [&] {
      warn_of_gaps(frames);
      if (validation) warn_of_gaps(*validation);
    };
    try {
      calibration::Quantization result = calibration::quantize(source, frames, validation, options_, job);
      warn();
      return result;
    } catch (const Error&) {
      warn();  // unmatched classes may be the cause
      throw;
    }
  }

  fs::path card_;
  fs::path calibration_;
  fs::path validation_;
  fs::path out_;
  DatasetArguments datasets_;
  std::string validation_split_;
  calibration::QuantizeOptions options_;
  std::string ranges_{calibration::kRangeMethodNames.front()};
  std::string rounding_{calibration::kRoundingNames.front()};
  std::optional<double> percentile_;
  bool no_bias_correction_ = false;
  bool full_weights_ = false;
  bool no_channel_check_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace spotter::clients
