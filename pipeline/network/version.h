#pragma once

#include <string>

#include "engine/graph/graph.h"
#include "pipeline/card/card.h"

namespace spotter::pipeline {

// Eight hexadecimal digits that stand for the graph and for what the card does with it. They tell
// versions apart; they are no defence against forgery.
std::string content_version(Card card, const engine::Graph& graph);

}  // namespace spotter::pipeline
