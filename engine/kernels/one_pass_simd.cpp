// Finishes a tile in one pass.
#include "engine/kernels/finish.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/one_pass_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/one_pass-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

using Kind = Activation::Kind;

template <typename Function, Operand With, Storage To, int Columns>
HWY_INLINE void finish_columns(const Finish& finish, const FinishJob& job, int first) {
  constexpr int kBatch = kAvx512 ? 8 : 4;
  constexpr int kVectors = Columns * kVectorsPerColumn;
  const Finisher<Function, With, To, Columns> finisher(finish, job.first_column + first, job.lists,
                                                       job.outputs);
  const bool integers = finish.integer_sums;
  const auto* sums = job.sums.columns + first;
  for (int cell = 0, cells = job.cells; cell < cells; cell += kBatch / kVectors) {
    Floats values[kBatch];
    SPOTTER_EACH(i, kBatch) {
      const int v = i % kVectors;
      values[i] = load_floats(sums[v / kVectorsPerColumn] + (cell + i / kVectors) * kLanes +
                              v % kVectorsPerColumn * kWidth);
    }
    if (integers) {
      SPOTTER_EACH(i, kBatch) values[i] = hn::ConvertTo(kF32, hn::BitCast(kI32, values[i]));
    }
    finisher.template finish<kBatch / kVectors>(values, cell);
  }
}

template <typename Function, Operand With, Storage To>
void finish_in_one_pass(const Finish& finish, const FinishJob& job) {
  int done = 0;
  if constexpr (kAvx512) {
    if constexpr (With == Operand::none) {
      if (job.columns == 4) return finish_columns<Function, With, To, 4 / kVectorsPerColumn>(finish, job, 0);
    }
    for (; done + 2 <= job.columns; done += 2)
      finish_columns<Function, With, To, kAvx512 ? 2 : 1>(finish, job, done);
  }
  for (; done < job.columns; ++done) finish_columns<Function, With, To, 1>(finish, job, done);
}

template <typename Function, Storage To, Operand... Others>
FinishKernel among(Operand operand) {
  FinishKernel kernel = operand == Operand::none ? finish_in_one_pass<Function, Operand::none, To> : nullptr;
  ((kernel = operand == Others ? finish_in_one_pass<Function, Others, To> : kernel), ...);
  return kernel;
}

}  // namespace

FinishKernel choose_one_pass(const Finish& finish) {
  using enum OnePass::Operand;
  using enum Storage;
  const auto form = one_pass_form(finish);
  if (!form) return nullptr;
  const auto [operand, linear, kind] = *form;
  if (finish.storage == bits) return linear ? among<Linear, bits, added_before>(operand) : nullptr;
  if (finish.storage == bytes) {
    if (linear) return among<Linear, bytes, added_before, multiplied>(operand);
    if (kind == Kind::clamp) return among<Clamp, bytes, added_before>(operand);
    if (kind == Kind::leaky) return among<Leaky, bytes, added_after>(operand);
    if (kind == Kind::hard_swish) return among<Formula<Kind::hard_swish>, bytes>(operand);
    const bool smooth = kAvx512 ? finish.curve.has_value() : kind == Kind::silu;
    return smooth ? among<Smooth, bytes, added_after>(operand) : nullptr;
  }
  if (finish.storage != floats) return nullptr;
  if (linear) return among<Linear, floats, added_before>(operand);
  if (kind == Kind::clamp) return among<Clamp, floats, added_before>(operand);
  if (kind == Kind::leaky) return among<Leaky, floats>(operand);
  if (kind == Kind::sigmoid) return among<Formula<Kind::sigmoid>, floats>(operand);
  return kind == Kind::silu ? among<Formula<Kind::silu>, floats>(operand) : nullptr;
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

FinishKernel one_pass_kernel(Isa isa, const Finish& finish) {
  return SPOTTER_FOR_ISA(isa, choose_one_pass)(finish);
}

}  // namespace spotter::engine
#endif
