#include <algorithm>
#include <array>
#include <utility>

#include "engine/kernels/fused.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/fused_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/dense-inl.h"
#include "engine/kernels/one_pass-inl.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

template <typename Function, int Columns>
struct IntoBytes {
  template <int Cells>
  HWY_INLINE void operator()(const Sums<Product::bytes, Columns, Cells>& sums, int first) const {
    Floats values[Cells * Columns];
    SPOTTER_EACH(i, Cells * Columns) values[i] = hn::ConvertTo(kF32, sums.at[i / Columns][i % Columns]);
    finisher.template finish<Cells>(values, first);
  }
  Finisher<Function, Operand::none, Storage::bytes, Columns> finisher;
};

template <typename Function, int Columns, int Groups>
void sum_and_finish(const DenseBlock& block, const CellList* lists, int cells, const Finish& finish,
                    int first_column, const CellList& outputs) {
  sum_few_groups<Product::bytes, Columns, Groups>(
      block, lists, cells, IntoBytes<Function, Columns>{{finish, first_column, lists, outputs}});
}

// Those that 4, 8, 16, 24 or 32 channels make, and a 3x3 window on three.
constexpr std::array kGroups{1, 2, 4, 6, 8, 9};

template <typename Function, int... Index>
FusedKernel from_table(size_t index, std::integer_sequence<int, Index...>) {
  return std::array{
      sum_and_finish<Function, Index % kMaxColumns + 1, kGroups[Index / kMaxColumns]>...}[index];
}

}  // namespace

FusedKernel choose_fused(int columns, std::span<const int> groups, const Finish& finish) {
  const auto form = one_pass_form(finish);
  if (!form || form->operand != Operand::none || finish.storage != Storage::bytes || !are_few(groups))
    return nullptr;
  const size_t row = std::ranges::find(kGroups, groups[0]) - kGroups.begin();
  if (row == kGroups.size()) return nullptr;
  const size_t index = row * kMaxColumns + columns - 1;
  constexpr std::make_integer_sequence<int, kGroups.size() * kMaxColumns> kAll;
  if (form->linear) return from_table<Linear>(index, kAll);
  if (form->activation == Activation::Kind::clamp) return from_table<Clamp>(index, kAll);
  if (form->activation == Activation::Kind::leaky) return from_table<Leaky>(index, kAll);
  return finish.curve ? from_table<Smooth>(index, kAll) : nullptr;
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

FusedKernel fused_kernel([[maybe_unused]] Isa isa, [[maybe_unused]] Product product,
                         [[maybe_unused]] int columns, [[maybe_unused]] std::span<const int> groups,
                         [[maybe_unused]] const Finish& finish) {
#if defined(__x86_64__)
  if (isa >= Isa::avx512_vnni && product == Product::bytes)
    return N_AVX3::choose_fused(columns, groups, finish);
#endif
  return nullptr;
}

}  // namespace spotter::engine
#endif
