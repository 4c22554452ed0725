// The activation functions on vectors, once for each target.
#if defined(SPOTTER_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPOTTER_ACTIVATION_INL_H
#undef SPOTTER_ACTIVATION_INL_H
#else
#define SPOTTER_ACTIVATION_INL_H
#endif

#include <numbers>

#include "engine/kernels/activation.h"
#include "engine/kernels/vectors-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {

// Adding this leaves the nearest integer in a float's low bits.
constexpr float kRoundingBias = 12582912.0F;
constexpr float kLog2e = std::numbers::log2e_v<float>;

// Coefficients from the constant term up.
template <typename... Higher>
HWY_INLINE Floats polynomial(Floats x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(lowest);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(lowest));
  }
}

// To 3e-7, or to 1e-4 if `Rough`.
template <bool Rough = false>
HWY_INLINE Floats power_of_two(Floats x) {
  x = hn::Min(hn::Max(x, splat(-125)), splat(125));
  const Floats whole = hn::Add(x, splat(kRoundingBias));
  const Floats rest = hn::Sub(x, hn::Sub(whole, splat(kRoundingBias)));
  const Floats power =
      Rough ? polynomial(rest, 0.99992807F, 0.69326099F, 0.24261112F, 0.05517167F)
            : polynomial(rest, 1.0F, 0.69314697F, 0.24022242F, 0.05550734F, 0.00967151F, 0.00132647F);
  return hn::BitCast(kF32, hn::Add(hn::BitCast(kI32, power), hn::ShiftLeft<23>(hn::BitCast(kI32, whole))));
}

HWY_INLINE Floats exponential(Floats x) { return power_of_two(hn::Mul(x, splat(kLog2e))); }

HWY_INLINE Floats reciprocal(Floats x) {
  if constexpr (!kAvx512) return hn::Div(splat(1), x);
  const Floats guess = hn::ApproximateReciprocal(x);
  return hn::Mul(guess, hn::NegMulAdd(x, guess, splat(2)));
}

HWY_INLINE Floats logistic(Floats x) {
  return reciprocal(hn::Add(splat(1), power_of_two(hn::Mul(x, splat(-kLog2e)))));
}

// x * Phi(x), by Abramowitz and Stegun's 7.1.26.
HWY_INLINE Floats gaussian_unit(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats t =
      hn::Div(splat(1), hn::MulAdd(size, splat(0.3275911F / std::numbers::sqrt2_v<float>), splat(1)));
  const Floats series = polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  const Floats tail =
      hn::Mul(hn::Mul(series, t), power_of_two(hn::Mul(hn::Mul(x, x), splat(-0.5F * kLog2e))));
  return hn::NegMulAdd(hn::Mul(size, splat(0.5F)), tail, hn::Max(x, splat(0)));
}

template <Activation::Kind Kind>
HWY_INLINE Floats activated(const Activation& activation, Floats x) {
  using enum Activation::Kind;
  if constexpr (Kind == clamp) return hn::Min(hn::Max(x, splat(activation.low)), splat(activation.high));
  if constexpr (Kind == leaky) return hn::Max(x, hn::Mul(x, splat(activation.slope)));
  if constexpr (Kind == hard_swish) {
    return hn::Mul(x, hn::Min(hn::Max(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0)), splat(1)));
  }
  if constexpr (Kind == sigmoid) return logistic(x);
  if constexpr (Kind == silu) return hn::Mul(x, logistic(x));
  if constexpr (Kind == tanh) return hn::MulAdd(logistic(hn::Add(x, x)), splat(2), splat(-1));
  if constexpr (Kind == gelu) return gaussian_unit(x);
  if constexpr (Kind == gelu_tanh) {
    return hn::Mul(x, logistic(hn::Mul(x, polynomial(hn::Mul(x, x), 1.59576912F, 0.07135481F))));
  }
  if constexpr (Kind == mish) {
    // tanh(log(1 + e)) = n / (n + 2), where n = e * (e + 2).
    const Floats e = exponential(hn::Min(x, splat(20)));
    const Floats n = hn::Mul(e, hn::Add(e, splat(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, splat(2))));
  }
  if constexpr (Kind == exp) return exponential(x);
  if constexpr (Kind == byte) return hn::Round(hn::Min(hn::Max(x, splat(0)), splat(255)));
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
