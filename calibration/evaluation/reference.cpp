#include "calibration/evaluation/reference.h"

#include "common/error.h"

namespace spotter::calibration {
namespace {

// Empty if there is none.
std::string_view first_difference(const pipeline::Card& card, const pipeline::Card& reference) {
  const pipeline::InputSpec& own = card.input;
  const pipeline::InputSpec& other = reference.input;
  const auto sides_differ = [](int a, int b) { return a != 0 && b != 0 && a != b; };
  if (own.channels != other.channels) return "input.channels";
  if (own.range != other.range) return "input.range";
  if (own.mean != other.mean) return "input.mean";
  if (own.std != other.std) return "input.std";
  if (own.resize != other.resize) return "input.resize";
  if (own.crop != other.crop) return "input.crop";
  if (own.pad != other.pad) return "input.pad";
  if (sides_differ(own.width, other.width)) return "input.width";
  if (sides_differ(own.height, other.height)) return "input.height";
  return card.labels == reference.labels ? "" : "labels";
}

}  // namespace

void check_against_reference(const pipeline::Card& card, const pipeline::Card& reference) {
  if (const auto key = first_difference(card, reference); !key.empty()) {
    fail("{} and its reference {} differ in \"{}\"; make them the same, or remove \"reference\"",
         card.file.string(), reference.file.string(), key);
  }
}

NetworkPointer load_reference(const pipeline::Network& network) {
  const pipeline::Card card = pipeline::read_card(network.card().reference);
  check_against_reference(network.card(), card);
  auto reference = std::make_shared<const pipeline::Network>(card);
  if (reference->task() != network.task() || reference->classes() != network.classes()) {
    fail("{} and its reference {} give different kinds of labels", network.name(), reference->name());
  }
  if (reference->width() != network.width() || reference->height() != network.height()) {
    fail("{} and its reference {} take pictures of different sizes", network.name(), reference->name());
  }
  return reference;
}

}  // namespace spotter::calibration
