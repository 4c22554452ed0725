#include "daemon/versions/bundle.h"

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"
#include "engine/graph/limits.h"
#include "engine/onnx/onnx_file.h"
#include "pipeline/network/version.h"

namespace spotter::daemon {
namespace {

// Cards hold absolute paths and are written with relative ones, so any folder serves.
const std::filesystem::path kBundleFolder = "/bundle";

// A file that may name others for its weights is written anew, with the weights inside.
std::string whole_onnx(const std::filesystem::path& file) {
  std::string bytes = read_file(file, engine::kMaxModelFileBytes);
  return bytes.find("\x0a\x08location") == std::string::npos
             ? bytes
             : engine::serialize_onnx(engine::read_onnx(file));
}

void take_along(std::filesystem::path& file, const std::string& stem, Bundle& bundle) {
  if (file.empty()) return;
  const std::string name = stem + file.extension().string();
  bundle[name] = read_file(file, 64 << 20);
  file = kBundleFolder / name;
}

void add_model(pipeline::Card card, const std::string& card_name, const std::string& onnx_name,
               Bundle& bundle) {
  bundle[onnx_name] = whole_onnx(card.onnx);
  card.onnx = kBundleFolder / onnx_name;
  bundle[card_name] = format_json(pipeline::card_to_json(card, kBundleFolder));
}

}  // namespace

Bundle make_bundle(const pipeline::Network& network, const Json& report, bool with_reference) {
  pipeline::Card card = network.card();
  if (pipeline::content_version(card, engine::read_onnx(card.onnx)) != network.version()) {
    fail("{} has changed since version {} was loaded from it. Run `spotter reload` first", card.onnx.string(),
         network.version());
  }
  Bundle bundle{{"report.json", format_json(report)}};
  card.name = network.name();
  take_along(card.labels_file, "labels", bundle);
  take_along(card.script, "script", bundle);
  if (const auto original = std::exchange(card.reference, {}); with_reference && !original.empty()) {
    pipeline::Card reference = pipeline::read_card(original);
    if (reference.name.empty()) reference.name = reference.onnx.stem();
    reference.reference.clear();
    reference.script = card.script;
    reference.labels_file = reference.labels == card.labels ? card.labels_file : "";
    add_model(reference, "reference-fp32.json", "reference-fp32.onnx", bundle);
    card.reference = kBundleFolder / "reference-fp32.json";
  }
  add_model(card, "card.json", "model-" + network.precision() + ".onnx", bundle);
  return bundle;
}

}  // namespace spotter::daemon
