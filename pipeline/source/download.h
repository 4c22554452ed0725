#pragma once

#include <functional>

#include "common/descriptor.h"
#include "pipeline/source/location.h"

namespace spotter::pipeline {

// Copies an HTTP file into a temporary file that has no name. It ends early once `given_up` is true.
Descriptor download(const Location& location, const SourceOptions& options,
                    const std::function<bool()>& given_up);

}  // namespace spotter::pipeline
