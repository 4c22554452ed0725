#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "clients/command/inspect/commands.h"
#include "clients/command/inspect/graph_drawing.h"
#include "clients/command/inspect/reports.h"
#include "clients/command/output/output.h"
#include "common/files.h"

namespace spotter::clients {
namespace {

class InspectCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("MODEL", paths_, "Model cards or ONNX files; several stand side by side").required();
    options.add("--summary", summary_only_, "Leave out the list of layers");
    options.add("--graph", graph_file_, "Draw the executed graph").shown_as("OUT.svg");
    options.add("--card", card_file_, "Save the card that is drafted for an ONNX file").shown_as("OUT.json");
    model_options_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    if (paths_.size() > 1 && !(graph_file_.empty() && card_file_.empty())) {
      throw UsageError("--graph and --card take one model at a time");
    }
    std::vector<Inspection> models;
    models.reserve(paths_.size());
    for (const auto& path : paths_) models.push_back(inspect(path));
    if (!card_file_.empty()) save_draft(models[0]);
    if (!graph_file_.empty()) write_file_atomically(graph_file_, draw_graph(models[0]));
    json_ ? print_as_json(models) : print_as_text(models);
    return ExitStatus::done;
  }

 private:
  Inspection inspect(const std::filesystem::path& path) const {
    constexpr int kUsualSide = 640;
    ModelFile file(path, model_options_);
    file.refuse_overwriting(graph_file_);
    if (file.needs_size()) {
      spdlog::warn("{0} leaves its input size open and is shown at {1}x{1}; --size chooses another",
                   path.string(), kUsualSide);
      file.width = file.height = kUsualSide;
    }
    return Inspection(file);
  }

  void save_draft(const Inspection& model) const {
    if (!model.draft)
      fail("--card drafts a card for an ONNX file that takes one picture, and {} is none",
           model.path.string());
    if (std::filesystem::exists(card_file_))
      fail("{} exists; remove it or choose another name", card_file_.string());
    write_file_atomically(card_file_, format_json(model.draft->to_json(card_file_.parent_path())));
  }

  void print_as_json(const std::vector<Inspection>& models) const {
    Json reports = Json::array();
    for (const Inspection& model : models) {
      reports.push_back(inspection_to_json(model));
      if (summary_only_) reports.back().erase("layers");
    }
    print_json(models.size() == 1 ? reports[0] : Json{{"models", reports}});
  }

  void print_as_text(const std::vector<Inspection>& models) const {
    // The summary comes last, where it stays on the screen.
    if (!summary_only_) {
      print_layers(models);
      fmt::print("\n");
    }
    print_summary(models);
    if (const auto& draft = models[0].draft; draft && models.size() == 1) print_draft(*draft);
  }

  void print_draft(CardDraft draft) const {
    constexpr size_t kShownLabels = 3;
    if (auto& labels = draft.card.labels; labels.size() > kShownLabels + 1) {
      labels[kShownLabels] = fmt::format("and {} more", labels.size() - kShownLabels);
      labels.resize(kShownLabels + 1);
    }
    if (card_file_.empty()) {
      fmt::print("\nA draft of its card, which --card FILE saves:\n{}", format_json(draft.to_json({})));
    } else {
      fmt::print("\nA draft of its card is in {}.\n", card_file_.string());
    }
    for (const std::string& line : draft.advice) fmt::print("- {}\n", line);
  }

  std::vector<std::filesystem::path> paths_;
  bool summary_only_ = false;
  std::filesystem::path graph_file_;
  std::filesystem::path card_file_;
  ModelOptions model_options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace spotter::clients
