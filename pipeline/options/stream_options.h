#pragma once

#include "common/json/object_reader.h"
#include "pipeline/path/path_options.h"
#include "pipeline/source/source_options.h"

// The keys of a stream that this folder defines, for the daemon's configuration and for `spotter run`.
namespace spotter::pipeline {

// "source" and the keys that docs/sources.md lists. Opens nothing but a password's file.
SourceOptions read_source_options(ObjectReader& stream);

// The thresholds, "reuse", and the keys of docs/scripts.md and docs/tracking.md.
PathOptions read_path_options(ObjectReader& stream);

}  // namespace spotter::pipeline
