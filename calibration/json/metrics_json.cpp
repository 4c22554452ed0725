#include "calibration/json/metrics_json.h"

#include <nlohmann/json.hpp>

namespace spotter::calibration {

Json number_json(std::optional<double> number) { return number ? Json(*number) : Json(); }

void put_estimate(Json& object, const std::string& key, const std::optional<Estimate>& estimate) {
  object[key] = estimate ? Json(estimate->value) : Json();
  object[key + "_interval"] = estimate ? Json{estimate->low, estimate->high} : Json();
}

void put_agreement(Json& object, const Agreement& agreement, const std::vector<std::string>& classes) {
  put_estimate(object, "agreement", agreement.agreement);
  put_estimate(object, "score_error", agreement.score_error);
  put_estimate(object, "published_agreement", agreement.published);
  object["frames_with_findings"] = agreement.frames_with_findings;
  object["missed"] = agreement.matches.missed;
  object["invented"] = agreement.matches.invented;
  Json& list = object["agreement_by_class"] = Json::array();
  for (const ClassAgreement& entry : agreement.classes) {
    list.push_back({{"label", classes[entry.class_index]},
                    {"class", entry.class_index},
                    {"frames", entry.frames},
                    {"missed", entry.matches.missed},
                    {"invented", entry.matches.invented}});
    put_estimate(list.back(), "published_agreement", entry.published);
  }
}

Json findings_json(const std::vector<Finding>& findings, Task task, const std::vector<std::string>& classes) {
  Json list = Json::array();
  for (const auto& [class_index, score, box] : findings) {
    list.push_back(
        {{"label", classes[class_index]}, {"class", class_index}, {"confidence", shortest_decimal(score)}});
    if (task == Task::classify || box == Box{}) continue;
    for (const float number : {box.x, box.y, box.width, box.height})
      list.back()["box"].push_back(shortest_decimal(number));
  }
  return list;
}

}  // namespace spotter::calibration
