#pragma once

#include "common/json/object_reader.h"
#include "pipeline/path/label_path.h"
#include "pipeline/source/source_options.h"

// The keys of a stream that this folder defines, for the daemon's configuration and for `spotter run`.
namespace spotter::pipeline {

// "source" and the keys that docs/sources.md lists. Opens nothing but a password's file.
SourceOptions read_source_options(ObjectReader& stream);

// "threshold", "thresholds", "fallback", "max_boxes", "top_classes", and the keys of docs/events.md.
PathOptions read_path_options(ObjectReader& stream);

}  // namespace spotter::pipeline
