#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "calibration/jobs/terminal_job.h"
#include "calibration/report/evaluation_json.h"
#include "calibration/report/html_report.h"
#include "calibration/report/tables.h"
#include "clients/command/accuracy/commands.h"
#include "clients/command/accuracy/dataset_arguments.h"
#include "clients/command/output/output.h"
#include "common/files.h"

namespace spotter::clients {
namespace {

void print_report_table(const calibration::ReportTable& source, size_t most_rows) {
  if (!source.title.empty()) fmt::print("\n{}\n", source.title);
  Table table(source.headings);
  for (size_t i = 0; i < std::min(source.rows.size(), most_rows); ++i) table.add(source.rows[i]);
  table.print();
  if (source.rows.size() > most_rows)
    fmt::print("and {} more; --all shows them\n", source.rows.size() - most_rows);
}

// Before the work, so that a slip of the keyboard does not cost an hour.
void check_destination(const std::filesystem::path& file) {
  if (file.empty()) return;
  const auto folder = std::filesystem::absolute(file).parent_path();
  if (!is_directory(folder)) fail("cannot write {}: there is no folder {}", file.string(), folder.string());
  if (is_directory(file)) fail("cannot write {}: it is a folder", file.string());
}

class EvalCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("CARD", card_, "The model's card").required();
    options.add("DATASET", dataset_path_, "A folder of images, a label file or a video").required();
    options.add("--against", against_, "Compare with this model on the same frames; needs no labels")
        .shown_as("CARD");
    options.add("--threshold", threshold_, "For precision, recall, confusions and published agreement")
        .within(0.01, 1);
    options.add("--precision", precision_, "Find the lowest threshold that gives this precision")
        .within(0, 1);
    options.add("--script", script_, "Post-process with this script, in place of the cards' own")
        .shown_as("FILE.py");
    dataset_.declare(options);
    options.add("--report", report_, "Write a page with plots and the worst frames").shown_as("OUT.html");
    options.add("--predictions", predictions_, "Write every finding, one line of JSON an image")
        .shown_as("OUT.jsonl");
    options.add("--all", all_rows_, "Print every class and confusion");
    options.add_json(json_);
  }

  ExitStatus run() override {
    check_destination(report_);
    check_destination(predictions_);
    const auto network = load(card_);
    const auto reference = against_.empty() ? nullptr : load(against_);
    calibration::TerminalJob terminal;
    const auto dataset = dataset_.open(dataset_path_, network->classes(), terminal.job());
    const auto evaluation = calibration::evaluate(
        network, reference, dataset, {static_cast<float>(threshold_), precision_}, terminal.job());
    if (!report_.empty())
      write_file_atomically(report_, calibration::html_report(evaluation, terminal.job()));
    if (!predictions_.empty()) write_file_atomically(predictions_, calibration::prediction_lines(evaluation));
    warn_of_gaps(dataset);
    json_ ? print_json(calibration::evaluation_json(evaluation)) : print_tables(evaluation);
    return ExitStatus::done;
  }

 private:
  calibration::NetworkPointer load(const std::filesystem::path& file) const {
    pipeline::Card card = pipeline::read_card(file);
    if (!script_.empty()) card.script = absolute(script_);
    return std::make_shared<const pipeline::Network>(card);
  }

  void print_tables(const calibration::Evaluation& evaluation) const {
    constexpr size_t kFewRows = 8;
    for (const auto& table : calibration::summary_tables(evaluation)) print_report_table(table, SIZE_MAX);
    for (const auto& table : calibration::detail_tables(evaluation))
      print_report_table(table, all_rows_ ? SIZE_MAX : kFewRows);
  }

  std::filesystem::path card_;
  std::filesystem::path dataset_path_;
  std::filesystem::path against_;
  std::filesystem::path script_;
  std::filesystem::path report_;
  std::filesystem::path predictions_;
  DatasetArguments dataset_;
  double threshold_ = calibration::EvaluationOptions().threshold;
  double precision_ = calibration::EvaluationOptions().wanted_precision;
  bool all_rows_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_eval() { return std::make_unique<EvalCommand>(); }

}  // namespace spotter::clients
