// The general finish, a pass for each stage, and the activations on their own.
#include "engine/kernels/finish.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/finish_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/activation-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

using Kind = Activation::Kind;

// Several vectors at a time, so that their long chains of operations overlap.
template <Kind Which>
void activate_as(Activation activation, float* values, int columns) {
  for (float* end = values + columns * kLanes; values < end; values += 4 * kWidth) {
    Floats four[4];
    SPOTTER_EACH(i, 4) four[i] = activated<Which>(activation, load_floats(values + i * kWidth));
    SPOTTER_EACH(i, 4) store(four[i], values + i * kWidth);
  }
}

void softmax_columns(float* values, int columns) {
  for (float* end = values + columns * kLanes; values < end; values += 4 * kWidth) {
    Floats four[4];
    SPOTTER_EACH(i, 4) four[i] = load_floats(values + i * kWidth);
    SPOTTER_EACH(column, 4 / kVectorsPerColumn) {
      Floats* parts = four + column * kVectorsPerColumn;
      Floats most = parts[0];
      SPOTTER_EACH(i, kVectorsPerColumn - 1) most = hn::Max(most, parts[i + 1]);
      most = hn::MaxOfLanes(kF32, most);
      SPOTTER_EACH(i, kVectorsPerColumn) parts[i] = exponential(hn::Sub(parts[i], most));
      Floats sum = parts[0];
      SPOTTER_EACH(i, kVectorsPerColumn - 1) sum = hn::Add(sum, parts[i + 1]);
      const Floats share = reciprocal(hn::SumOfLanes(kF32, sum));
      SPOTTER_EACH(i, kVectorsPerColumn) parts[i] = hn::Mul(parts[i], share);
    }
    SPOTTER_EACH(i, 4) store(four[i], values + i * kWidth);
  }
}

}  // namespace

void activate_columns(const Activation& activation, float* values, int columns) {
  static constexpr void (*kByKind[])(Activation, float*, int) = {
      activate_as<Kind::clamp>,   activate_as<Kind::leaky>,     activate_as<Kind::hard_swish>,
      activate_as<Kind::sigmoid>, activate_as<Kind::silu>,      activate_as<Kind::tanh>,
      activate_as<Kind::gelu>,    activate_as<Kind::gelu_tanh>, activate_as<Kind::mish>,
      activate_as<Kind::exp>,     activate_as<Kind::byte>};
  if (activation.kind == Kind::softmax) return softmax_columns(values, columns);
  kByKind[static_cast<int>(activation.kind)](activation, values, columns);
}

namespace {

template <typename Element>
void combine(const Stage& stage, const FinishJob& job, int column, float* values) {
  std::byte* const* operands = job.lists[stage.list].at;
  const bool adding = stage.kind == Stage::Kind::add;
  for (int lane = 0, cells = job.cells; lane < kLanes; lane += kWidth) {
    const Floats scale = load_floats(&stage.scale[column * kLanes + lane]);
    const Floats offset = adding ? splat(0) : load_floats(&stage.offset[column * kLanes + lane]);
    const std::ptrdiff_t at = stage.columns[column] + lane * static_cast<int>(sizeof(Element));
    for (int cell = 0; cell < cells; ++cell) {
      float* value = values + cell * kLanes + lane;
      const Floats operand = load_as_floats<Element>(operands[cell] + at);
      store(adding ? hn::MulAdd(operand, scale, load_floats(value))
                   : hn::Mul(hn::MulAdd(operand, scale, offset), load_floats(value)),
            value);
    }
  }
}

// An affine or a slope stage.
void rescale(const Stage& stage, int cells, int column, const float* from, bool integers, float* to) {
  const bool affine = stage.kind == Stage::Kind::affine;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Floats scale = load_floats(&stage.scale[column * kLanes + lane]);
    const Floats offset = affine ? load_floats(&stage.offset[column * kLanes + lane]) : splat(0);
    for (int at = lane; at < cells * kLanes; at += kLanes) {
      const Floats x = integers ? hn::ConvertTo(kF32, load_ints(from + at)) : load_floats(from + at);
      const Floats scaled = hn::MulAdd(x, scale, offset);
      store(affine ? scaled : hn::IfThenElse(hn::Lt(x, splat(0)), scaled, x), to + at);
    }
  }
}

void store_bytes(const float* values, const FinishJob& job, int column) {
  constexpr int kCells = 4 / kVectorsPerColumn;
  for (int cell = 0, cells = job.cells; cell < cells; cell += kCells) {
    Floats four[4];
    SPOTTER_EACH(i, 4) four[i] = hn::Min(load_floats(values + cell * kLanes + i * kWidth), splat(255));
    store_over_cells<kCells>(kU8, round_to_bytes(four), job.outputs.at + cell, column * kLanes);
  }
}

// Cell by cell, which is the order that the memory likes.
template <Storage To>
void store_cells(const FinishJob& job) {
  const int columns = job.columns;
  for (int cell = 0, cells = job.cells; cell < cells; ++cell) {
    std::byte* to = job.outputs.at[cell] + job.first_column * column_bytes(To);
    for (int i = 0; i < columns; ++i, to += column_bytes(To)) {
      Floats values[kVectorsPerColumn];
      SPOTTER_EACH(v, kVectorsPerColumn)
      values[v] = load_floats(job.scratch.columns[i] + cell * kLanes + v * kWidth);
      store_column<To>(values, to);
    }
  }
}

}  // namespace

void finish_by_stages(const Finish& finish, const FinishJob& job) {
  for (int i = 0; i < job.columns; ++i) {
    const int column = job.first_column + i;
    float* values = job.scratch.columns[finish.storage == Storage::bytes ? 0 : i];
    rescale(finish.stages[0], job.cells, column, job.sums.columns[i], finish.integer_sums, values);
    for (const Stage& stage : std::span(finish.stages).subspan(1)) {
      if (stage.kind == Stage::Kind::activate) {
        activate_columns(stage.activation, values, job.cells);
      } else if (stage.columns.empty()) {
        rescale(stage, job.cells, column, values, false, values);
      } else {
        (stage.operand_is_bytes ? combine<std::uint8_t> : combine<float>)(stage, job, column, values);
      }
    }
    if (finish.storage == Storage::bytes) store_bytes(values, job, column);
  }
  if (finish.storage == Storage::floats) store_cells<Storage::floats>(job);
  if (finish.storage == Storage::halves) store_cells<Storage::halves>(job);
  if (finish.storage == Storage::bits) store_cells<Storage::bits>(job);
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

FinishKernel finish_kernel(Isa isa, const Finish& finish) {
  const FinishKernel one_pass = one_pass_kernel(isa, finish);
  return one_pass != nullptr ? one_pass : SPOTTER_FOR_ISA(isa, finish_by_stages);
}

void activate(Isa isa, const Activation& activation, std::span<float> values) {
  SPOTTER_FOR_ISA(isa, activate_columns)(activation, values.data(), static_cast<int>(values.size()) / kLanes);
}

}  // namespace spotter::engine
#endif
