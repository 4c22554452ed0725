#pragma once

#include <array>
#include <optional>
#include <span>

#include "engine/kernels/isa.h"

namespace spotter::engine {

struct Activation {
  // `byte` rounds and saturates as storing in one does, and `softmax` goes over the lanes of each column.
  enum class Kind {
    clamp,
    leaky,
    hard_swish,
    sigmoid,
    silu,
    tanh,
    gelu,
    gelu_tanh,
    mish,
    exp,
    byte,
    softmax
  };

  Kind kind = Kind::clamp;
  float low = 0;    // of clamp
  float high = 0;   // of clamp
  float slope = 0;  // of leaky, from 0 to 1
};

// In place, to about 1e-6. The number of values is a multiple of 64.
void activate(Isa isa, const Activation& activation, std::span<float> values);

// A smooth activation as 31 parabolas, which AVX-512 keeps in registers. It is close enough where the
// result is rounded to 8 bits. Piece i, counted modulo 32, lies around u = i, where u = x * density, and the
// outermost two are straight and go on for ever.
struct Curve {
  float density = 0;
  float error = 0;                               // the largest, absolute
  std::array<std::array<float, 32>, 3> terms{};  // of 1, u and u * u
};

// Nothing for an activation that has corners or never straightens.
std::optional<Curve> fit_curve(Isa isa, const Activation& activation);

}  // namespace spotter::engine
