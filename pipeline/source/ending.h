#pragma once

#include <optional>
#include <string>

#include "pipeline/source/gst.h"
#include "pipeline/source/location.h"

namespace spotter::pipeline {

// Why a playback is over.
struct Ending {
  enum class Kind {
    finished,
    broken,            // it may work the next time
    hardware_refused,  // it may work with a software decoder
    needs_download,    // it may work from a copy, if the server takes no range requests
    hopeless,          // as with a missing plug-in
  };
  Kind kind = Kind::finished;
  std::string reason;
};

// An error message of the bus, as its cause and its cure.
Ending explain_error(GstMessage* message, Location::Kind location);

// For a stream with these caps, which nothing decodes.
Ending explain_unknown_type(GstCaps* caps);

// Unset unless these caps, which may be null, are of pictures past the limit on their size.
std::optional<Ending> explain_huge_picture(GstCaps* caps);

}  // namespace spotter::pipeline
