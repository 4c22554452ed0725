#include "clients/command/inspect/reports.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "clients/command/model/step_report.h"
#include "clients/command/output/output.h"

namespace spotter::clients {
namespace {

Json tensors_to_json(const std::vector<NamedTensor>& tensors) {
  Json list = Json::array();
  for (const auto& [name, type] : tensors) {
    list.push_back({{"name", name}, {"type", to_string(type.element)}, {"shape", type.shape}});
  }
  return list;
}

std::string tensor_text(const std::vector<NamedTensor>& tensors, size_t index) {
  if (index >= tensors.size()) return "";
  const auto& [name, type] = tensors[index];
  return fmt::format("{} {} {}", name, to_string(type.element), engine::to_string(type.shape));
}

// Such as "int8 99.2%, fp32 0.8%".
std::string precision_shares(const Inspection& model) {
  std::map<std::string, std::int64_t> counts;
  for (const engine::StepInfo& step : model.steps) {
    if (step.multiplications > 0) counts[step.precision] += step.multiplications;
  }
  if (counts.size() < 2) return model.executed_precision;
  std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> shares;
  shares.reserve(sorted.size());
  for (const auto& [precision, count] : sorted) {
    shares.push_back(fmt::format("{} {:.3g}%", precision, 100.0 * count / model.multiplications));
  }
  return fmt::format("{}", fmt::join(shares, ", "));
}

std::int64_t count_conversions(const Inspection& model) {
  return std::ranges::count_if(model.steps, [](const auto& step) { return !step.conversion_reason.empty(); });
}

// The last two parts of a path tell cards apart, which are all called card.json.
std::string short_name(const Inspection& model) {
  return (model.path.parent_path().filename() / model.path.filename()).string();
}

std::vector<std::string> headings(const char* first, std::span<const Inspection> models) {
  std::vector<std::string> names = {first};
  std::ranges::transform(models, std::back_inserter(names), short_name);
  return names;
}

void print_steps(const Inspection& model) {
  Table table(
      {">#", "Operation", "Stored", "Executed", "Types", "Output", ">Multiplications", ">Weights", "Layer"});
  for (size_t i = 0; i < model.steps.size(); ++i) {
    const engine::StepInfo& step = model.steps[i];
    table.add({std::to_string(i), step.operation, model.stored_step_precisions[i], step.precision,
               step_types(step), engine::to_string(step.output_shape),
               step.multiplications > 0 ? format_count(step.multiplications) : "",
               step.weight_bytes > 0 ? format_bytes(step.weight_bytes) : "", step_label(step)});
  }
  table.print();
}

}  // namespace

Json inspection_to_json(const Inspection& model) {
  Json layers = Json::array();
  for (size_t i = 0; i < model.steps.size(); ++i) {
    const std::string& stored = model.stored_step_precisions[i];
    layers.push_back(step_to_json(model.steps[i]));
    layers.back()["stored_precision"] = stored.empty() ? Json() : Json(stored);
  }
  Json json = {{"model", model.path.string()},
               {"inputs", tensors_to_json(model.inputs)},
               {"outputs", tensors_to_json(model.outputs)},
               {"channels", model.card ? Json(to_string(model.card->input.channels)) : Json()},
               {"decoder", model.card ? Json(model.card->output.decoder) : Json()},
               {"classes", model.card ? Json(model.classes) : Json()},
               {"parameters", model.parameters},
               {"multiplications", model.multiplications},
               {"weight_bytes", model.stored_weight_bytes},
               {"executed_weight_bytes", model.executed_weight_bytes},
               {"activation_bytes", model.activation_bytes},
               {"stored_precision", model.stored_precision},
               {"precision", model.executed_precision},
               {"conversions", count_conversions(model)},
               {"layers", std::move(layers)}};
  if (model.draft) {
    json["card"] = model.draft->to_json(model.path.parent_path());
    json["advice"] = model.draft->advice;
  }
  return json;
}

void print_summary(std::span<const Inspection> models) {
  Table table(headings("Model", models));
  const auto row = [&](const char* title, const std::function<std::string(const Inspection&)>& cell) {
    std::vector<std::string> cells = {title};
    std::ranges::transform(models, std::back_inserter(cells), cell);
    const bool has_content = !std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty));
    if (has_content) table.add(std::move(cells));
    return has_content;
  };
  for (size_t i = 0; row("Input", [i](const auto& model) { return tensor_text(model.inputs, i); });) ++i;
  for (size_t i = 0; row("Output", [i](const auto& model) { return tensor_text(model.outputs, i); });) ++i;
  row("Channel order", [](const Inspection& model) {
    return std::string(model.card ? to_string(model.card->input.channels) : "unknown without a card");
  });
  row("Resize", [](const Inspection& model) {
    return std::string(model.card ? to_string(model.card->input.resize) : "");
  });
  row("Decoder", [](const Inspection& model) {
    return model.card ? fmt::format("{}, {} classes", model.card->output.decoder, model.classes) : "";
  });
  row("Parameters", [](const auto& model) { return format_count(model.parameters); });
  row("Multiplications", [](const auto& model) { return format_count(model.multiplications); });
  row("Stored in", [](const auto& model) { return model.stored_precision; });
  row("Executed in", precision_shares);
  row("Weights, stored", [](const auto& model) { return format_bytes(model.stored_weight_bytes); });
  row("Weights, in memory", [](const auto& model) { return format_bytes(model.executed_weight_bytes); });
  row("Peak activations", [](const auto& model) { return format_bytes(model.activation_bytes); });
  row("Steps", [](const auto& model) { return std::to_string(model.steps.size()); });
  row("Conversions", [](const auto& model) { return std::to_string(count_conversions(model)); });
  table.print();
}

void print_layers(std::span<const Inspection> models) {
  if (models.size() == 1) return print_steps(models[0]);
  std::vector<std::vector<std::string>> rows;
  std::map<std::string, size_t> row_of;
  for (size_t column = 0; column < models.size(); ++column) {
    const Inspection& model = models[column];
    for (size_t i = 0; i < model.steps.size(); ++i) {
      const engine::StepInfo& step = model.steps[i];
      if (model.stored_step_precisions[i].empty()) continue;
      const auto [entry, is_new] = row_of.try_emplace(step.name, rows.size());
      if (is_new) rows.emplace_back(1 + models.size())[0] = step.name;
      rows[entry->second][1 + column] =
          fmt::format("{} > {}", model.stored_step_precisions[i], step.precision);
    }
  }
  Table table(headings("Layer: stored > executed", models));
  for (auto& cells : rows) table.add(std::move(cells));
  table.print();
}

}  // namespace spotter::clients
