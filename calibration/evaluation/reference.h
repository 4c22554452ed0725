#pragma once

#include "calibration/evaluation/predict.h"

namespace spotter::calibration {

// Throws unless the card and its reference's read a picture alike and name the same classes. Both models
// are given the same pixels, so their agreement would mean nothing otherwise.
void check_against_reference(const pipeline::Card& card, const pipeline::Card& reference);

// The float model that the network's card names, checked against it.
NetworkPointer load_reference(const pipeline::Network& network);

}  // namespace spotter::calibration
