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

int piece_at(const Curve& curve, float x) {
  return static_cast<int>(std::lrint(std::clamp(x, -curve.reach, curve.reach) * 15 / curve.reach)) & 31;
}

}  // namespace

std::optional<Curve> fit_curve(Isa isa, const Activation& activation) {
  const auto reach = reach_of(activation.kind);
  if (!reach) return std::nullopt;
  const auto exact = [&](float x) {
    std::array<float, 16> values{x};
    activate(isa, activation, values);
    return static_cast<double>(values[0]);
  };

  Curve curve{.reach = *reach};
  const double width = *reach / 15;
  for (int piece = -15; piece <= 15; ++piece) {
    // Through the piece's three Chebyshev points; at the ends, through two points far out.
    const bool straight = std::abs(piece) == 15;
    const double middle = straight ? std::copysign(48.0, piece) : piece * width;
    const double span = straight ? 16 : width * std::sqrt(3.0) / 4;
    const double below = exact(middle - span);
    const double centre = exact(middle);
    const double above = exact(middle + span);
    const double slope = (above - below) / (2 * span);
    const double bend = straight ? 0 : (above + below - 2 * centre) / (2 * span * span);
    curve.terms[0][piece & 31] = centre - slope * middle + bend * middle * middle;
    curve.terms[1][piece & 31] = slope - 2 * bend * middle;
    curve.terms[2][piece & 31] = bend;
  }
  for (int sample = -128; sample <= 128; ++sample) {
    const float x = sample * *reach / 128;
    const int piece = piece_at(curve, x);
    const float fitted = (curve.terms[2][piece] * x + curve.terms[1][piece]) * x + curve.terms[0][piece];
    curve.error = std::max<float>(curve.error, std::abs(fitted - exact(x)));
  }
  return curve;
}

}  // namespace spotter::engine
