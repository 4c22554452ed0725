#include <nlohmann/json.hpp>

#include "calibration/json/metrics_json.h"
#include "calibration/recalibration/recalibrate.h"
#include "calibration/sampling/light.h"

namespace spotter::calibration {
namespace {

Json standing_json(const Standing& standing) {
  Json json;
  put_estimate(json, "agreement", standing.agreement.agreement);
  put_estimate(json, "published_agreement", standing.agreement.published);
  put_estimate(json, "score_error", standing.agreement.score_error);
  put_estimate(json, "accuracy", standing.accuracy);
  return json;
}

Json comparison_json(const Recalibration::Comparison& comparison) {
  const ContestResult& result = comparison.result;
  Json json{{"stream", comparison.stream},
            {"light", comparison.band ? kBandNames[*comparison.band] : "all"},
            {"frames", result.candidate.agreement.frames},
            {"labelled_frames", result.labelled_frames},
            {"running", standing_json(result.running)},
            {"candidate", standing_json(result.candidate)}};
  if (!result.objection.empty()) json["objection"] = result.objection;
  return json;
}

}  // namespace

Json to_json(const Recalibration& recalibration) {
  Json json{{"verdict", recalibration.accepted()        ? "accepted"
                        : recalibration.refusal.empty() ? "unchanged"
                                                        : "refused"}};
  if (!recalibration.refusal.empty()) json["reason"] = recalibration.refusal;
  if (recalibration.candidate) json["version"] = recalibration.candidate->version();
  json["coverage"] = Json::array();
  for (const auto& [stream, band] : recalibration.coverage) {
    json["coverage"].push_back({{"stream", stream},
                                {"light", kBandNames[band.band]},
                                {"seen", band.seen},
                                {"calibration", band.calibration},
                                {"accuracy", band.accuracy},
                                {"covered", band.covered}});
  }
  for (const auto& comparison : recalibration.comparisons)
    json["comparison"].push_back(comparison_json(comparison));
  if (recalibration.quantization) json["quantization"] = to_json(recalibration.quantization->report);
  return json;
}

}  // namespace spotter::calibration
