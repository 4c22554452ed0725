#pragma once

#include "daemon/wire/messages.h"
#include "pipeline/scene/findings.h"

// A frame's findings as messages, the same from spotterd and from `spotter run`.
namespace spotter::wire {

// Sets all but `run`, `stream`, `seq` and `model`.
void fill(LabelMessage& message, const pipeline::Findings& findings);

// `frame` is the last label message, which the event follows.
EventMessage to_message(const pipeline::SceneEvent& event, const LabelMessage& frame);

}  // namespace spotter::wire
