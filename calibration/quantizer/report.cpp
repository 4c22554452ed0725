#include "calibration/quantizer/report.h"

#include <nlohmann/json.hpp>

#include "calibration/json/metrics_json.h"

namespace spotter::calibration {

Json to_json(const QuantizationReport& report) {
  const Measurement& measured = report.measured;
  Json json{{"calibration_frames", report.calibration_frames},
            {"check_frames", measured.frames},
            {"held_out", report.held_out},
            {"metric", measured.metric},
            {"fp32", measured.reference},
            {"int8", measured.reference - measured.drop.value},
            {"noise_allowance", measured.allowance},
            {"max_drop", report.max_drop},
            {"int8_layers", report.int8_layers},
            {"float_layers", Json::array()}};
  put_estimate(json, "drop", measured.drop);
  put_estimate(json, "agreement", measured.agreement);
  put_estimate(json, "score_error", measured.score_error);
  for (const FloatLayer& layer : report.float_layers) {
    json["float_layers"].push_back({{"name", layer.name},
                                    {"harm", number_json(layer.harm)},
                                    {"share_of_multiplications", layer.share},
                                    {"added_ms", number_json(layer.added_ms)}});
  }
  if (report.speed) {
    json["latency_ms"] = {{"all_int8", report.speed->all_int8_ms},
                          {"as_written", report.speed->as_written_ms}};
  }
  if (report.channel_check) {
    json["channel_check"] = {{"verdict", to_string(report.channel_check->verdict)},
                             {"reason", report.channel_check->reason}};
  }
  return json;
}

}  // namespace spotter::calibration
