#pragma once

#include "pipeline/scene/findings.h"
#include "pipeline/scene/scene_options.h"

namespace spotter::pipeline {

// Draws labels, zones, lines and masks on a picture of their frame, which may be stretched.
void draw_findings(const Findings& findings, const SceneOptions& scene, RgbPicture& picture);

}  // namespace spotter::pipeline
