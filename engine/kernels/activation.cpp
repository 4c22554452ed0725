#include "engine/kernels/activation.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace spotter::engine {
namespace {

// Where the activation has become straight to within the error of the parabolas.
std::optional<float> reach_of(Activation::Kind kind) {
  using enum Activation::Kind;
  if (kind == sigmoid || kind == silu || kind == mish) return 10.0F;
  if (kind == tanh || kind == gelu || kind == gelu_tanh) return 4.5F;
  return std::nullopt;
}

}  // namespace

std::optional<Curve> fit_curve(Isa isa, const Activation& activation) {
  const auto reach = reach_of(activation.kind);
  if (!reach) return std::nullopt;
  Curve curve{.density = 15 / *reach};
  const auto exact = [&](double u) {
    std::array<float, 64> values{static_cast<float>(u / curve.density)};
    activate(isa, activation, values);
    return static_cast<double>(values[0]);
  };
  for (int piece = -15; piece <= 15; ++piece) {
    // Through the piece's three Chebyshev points; at the ends, through points far out.
    const bool straight = std::abs(piece) == 15;
    const double middle = straight ? std::copysign(48.0 * curve.density, piece) : piece;
    const double span = straight ? 16 * curve.density : std::sqrt(3.0) / 4;
    const double below = exact(middle - span);
    const double centre = exact(middle);
    const double above = exact(middle + span);
    const double slope = (above - below) / (2 * span);
    const double bend = straight ? 0 : (above + below - 2 * centre) / (2 * span * span);
    curve.terms[0][piece & 31] = centre - slope * middle + bend * middle * middle;
    curve.terms[1][piece & 31] = slope - 2 * bend * middle;
    curve.terms[2][piece & 31] = bend;
    for (const double u : {piece - 0.5, piece + 0.5}) {
      const double fitted = centre + (u - middle) * (slope + (u - middle) * bend);
      curve.error = std::max<float>(curve.error, std::abs(fitted - exact(u)));
    }
  }
  return curve;
}

}  // namespace spotter::engine
