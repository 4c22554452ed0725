#pragma once

#include "pipeline/decode/decoder.h"

namespace spotter::pipeline {

std::unique_ptr<const Decoder> make_yolov4(const DecoderSetup& setup);

}  // namespace spotter::pipeline
