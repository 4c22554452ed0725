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

HWY_INLINE Floats load_sums(const float* from, bool integers) {
  return integers ? hn::ConvertTo(kF32, load_ints(from)) : load_floats(from);
}

// The activations of the single pass.
struct Linear {
  explicit Linear(const Finish&) {}
  HWY_INLINE Floats operator()(Floats x) const { return x; }
};

const Stage* find_stage(const Finish& finish, Stage::Kind kind) {
  for (const Stage& stage : finish.stages) {
    if (stage.kind == kind) return &stage;
  }
  return nullptr;
}

template <Kind Which>
struct Formula {
  explicit Formula(const Finish& finish)
      : activation(find_stage(finish, Stage::Kind::activate)->activation) {}
  HWY_INLINE Floats operator()(Floats x) const { return activated<Which>(activation, x); }
  Activation activation;
};

#if HWY_TARGET == HWY_AVX3
struct Smooth {
  explicit Smooth(const Finish& finish)
      : reach(splat(finish.curve->reach)), density(splat(15 / finish.curve->reach)) {
    SPOTTER_UNROLL
    for (int i = 0; i < 6; ++i) terms[i] = load_floats(finish.curve->terms[i / 2].data() + i % 2 * 16).raw;
  }
  HWY_INLINE Floats term(int power, __m512i piece) const {
    return Floats{_mm512_permutex2var_ps(terms[2 * power], piece, terms[2 * power + 1])};
  }
  HWY_INLINE Floats operator()(Floats x) const {
    constexpr int kSmallerMagnitudeWithFirstSign = 2;
    const Floats near{_mm512_range_ps(x.raw, reach.raw, kSmallerMagnitudeWithFirstSign)};
    const auto piece = hn::BitCast(kI32, hn::MulAdd(near, density, splat(kRoundingBias))).raw;
    return hn::MulAdd(hn::MulAdd(term(2, piece), x, term(1, piece)), x, term(0, piece));
  }
  Floats reach;
  Floats density;
  __m512 terms[6];
};
#else
// Smaller registers hold no curve, so SiLU alone has a single pass.
struct Smooth {
  explicit Smooth(const Finish&) {}
  HWY_INLINE Floats operator()(Floats x) const { return hn::Mul(x, logistic<true>(x)); }
};
#endif

enum class Residual { none, before, after };

// affine, [add], [activate, [add], affine], to bytes. Four vectors fill a vector of bytes: `Columns`
// columns of as many cells as that takes.
template <typename Function, Residual Add, int Columns>
HWY_INLINE void finish_columns(const Finish& finish, const FinishJob& job, int first,
                               const Function& function) {
  constexpr int kVectors = Columns * kVectorsPerColumn;
  constexpr int kCells = 4 / kVectors;
  constexpr bool kLinear = std::is_same_v<Function, Linear>;
  const int column = job.first_column + first;
  const Stage& entry = finish.stages.front();
  const Stage& exit = kLinear ? entry : finish.stages.back();
  const Stage& added = finish.stages[Add == Residual::none ? 0 : Add == Residual::before ? 1 : 2];

  Floats scale[kVectors], offset[kVectors], exit_scale[kVectors], exit_offset[kVectors],
      added_scale[kVectors];
  std::ptrdiff_t added_at[kVectors];
  SPOTTER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const int lane = column * kLanes + v * kWidth;
    scale[v] = load_floats(&entry.scale[lane]);
    offset[v] = load_floats(&entry.offset[lane]);
    exit_scale[v] = load_floats(&exit.scale[lane]);
    exit_offset[v] = load_floats(&exit.offset[lane]);
    added_scale[v] = load_floats(&added.scale[lane]);
    added_at[v] = Add == Residual::none ? 0 : added.columns[lane / kLanes] + lane % kLanes;
  }

  const bool integers = finish.integer_sums;
  const auto* sums = job.sums.columns + first;
  std::byte* const* operands = job.lists[added.list].at;
  std::byte* const* outputs = job.outputs.at;
  for (int cell = 0, cells = job.cells; cell < cells; cell += kCells) {
    Floats values[4];
    SPOTTER_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int v = i % kVectors;
      const int at = cell + i / kVectors;
      Floats x =
          load_sums(sums[v / kVectorsPerColumn] + at * kLanes + v % kVectorsPerColumn * kWidth, integers);
      x = hn::MulAdd(x, scale[v], offset[v]);
      if constexpr (Add == Residual::after) x = function(x);
      if constexpr (Add != Residual::none) {
        x = hn::MulAdd(load_as_floats<std::uint8_t>(operands[at] + added_at[v]), added_scale[v], x);
      }
      if constexpr (Add != Residual::after) x = function(x);
      values[i] = kLinear ? x : hn::MulAdd(x, exit_scale[v], exit_offset[v]);
    }
    store_over_cells<kCells>(kU8, round_to_bytes(values), outputs + cell, column * kLanes);
  }
}

template <typename Function, Residual Add>
void finish_in_one_pass(const Finish& finish, const FinishJob& job) {
  const Function function(finish);
  int done = 0;
  if constexpr (kAvx512) {
    if (job.columns == 4)
      return finish_columns<Function, Add, 4 / kVectorsPerColumn>(finish, job, 0, function);
    if (job.columns >= 2) finish_columns<Function, Add, kAvx512 ? 2 : 1>(finish, job, 0, function);
    done = job.columns / 2 * 2;
  }
  for (; done < job.columns; ++done) finish_columns<Function, Add, 1>(finish, job, done, function);
}

template <typename Function>
FinishKernel one_pass(Residual residual) {
  if (residual == Residual::none) return finish_in_one_pass<Function, Residual::none>;
  if (residual == Residual::before) return finish_in_one_pass<Function, Residual::before>;
  return finish_in_one_pass<Function, Residual::after>;
}

template <Kind Which>
void activate_as(Activation activation, std::span<float> values) {
  for (size_t i = 0; i < values.size(); i += kWidth) {
    store(activated<Which>(activation, load_floats(&values[i])), &values[i]);
  }
}

}  // namespace

void activate_values(const Activation& activation, std::span<float> values) {
  switch (activation.kind) {
    case Kind::clamp:
      return activate_as<Kind::clamp>(activation, values);
    case Kind::leaky:
      return activate_as<Kind::leaky>(activation, values);
    case Kind::hard_swish:
      return activate_as<Kind::hard_swish>(activation, values);
    case Kind::sigmoid:
      return activate_as<Kind::sigmoid>(activation, values);
    case Kind::silu:
      return activate_as<Kind::silu>(activation, values);
    case Kind::tanh:
      return activate_as<Kind::tanh>(activation, values);
    case Kind::gelu:
      return activate_as<Kind::gelu>(activation, values);
    case Kind::gelu_tanh:
      return activate_as<Kind::gelu_tanh>(activation, values);
    case Kind::mish:
      return activate_as<Kind::mish>(activation, values);
    case Kind::exp:
      return activate_as<Kind::exp>(activation, values);
    case Kind::byte:
      return activate_as<Kind::byte>(activation, values);
  }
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

// An affine or a slope stage. The result goes to `to(cell)`.
template <typename Destination>
HWY_INLINE void rescale(const Stage& stage, int cells, int column, const float* from, bool integers,
                        const Destination& to) {
  const bool affine = stage.kind == Stage::Kind::affine;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Floats scale = load_floats(&stage.scale[column * kLanes + lane]);
    const Floats offset = affine ? load_floats(&stage.offset[column * kLanes + lane]) : splat(0);
    for (int cell = 0; cell < cells; ++cell) {
      const Floats x = load_sums(from + cell * kLanes + lane, integers);
      const Floats scaled = hn::MulAdd(x, scale, offset);
      store(affine ? scaled : hn::IfThenElse(hn::Lt(x, splat(0)), scaled, x), to(cell) + lane);
    }
  }
}

void store_column(const float* values, bool to_bytes, const FinishJob& job, int column) {
  constexpr int kCells = 4 / kVectorsPerColumn;
  std::byte* const* outputs = job.outputs.at;
  for (int cell = 0, cells = job.cells; cell < cells; cell += to_bytes ? kCells : 1) {
    const float* from = values + cell * kLanes;
    if (to_bytes) {
      const Floats four[4] = {load_floats(from), load_floats(from + kWidth), load_floats(from + 2 * kWidth),
                              load_floats(from + 3 * kWidth)};
      store_over_cells<kCells>(kU8, round_to_bytes(four), outputs + cell, column * kLanes);
    } else {
      SPOTTER_UNROLL
      for (int lane = 0; lane < kLanes; lane += kWidth) {
        store(load_floats(from + lane), outputs[cell] + (column * kLanes + lane) * sizeof(float));
      }
    }
  }
}

void finish_by_stages(const Finish& finish, const FinishJob& job) {
  float* values = job.scratch.columns[0];
  const auto in_scratch = [values](int cell) { return values + cell * kLanes; };
  for (int i = 0; i < job.columns; ++i) {
    const int column = job.first_column + i;
    if (finish.stages.size() == 1 && !finish.to_bytes) {
      rescale(finish.stages[0], job.cells, column, job.sums.columns[i], finish.integer_sums,
              [&](int cell) { return reinterpret_cast<float*>(job.outputs.at[cell]) + column * kLanes; });
      continue;
    }
    rescale(finish.stages[0], job.cells, column, job.sums.columns[i], finish.integer_sums, in_scratch);
    for (const Stage& stage : std::span(finish.stages).subspan(1)) {
      if (stage.kind == Stage::Kind::activate) {
        activate_values(stage.activation, {values, static_cast<size_t>(job.cells) * kLanes});
      } else if (stage.columns.empty()) {
        rescale(stage, job.cells, column, values, false, in_scratch);
      } else {
        (stage.operand_is_bytes ? combine<std::uint8_t> : combine<float>)(stage, job, column, values);
      }
    }
    store_column(values, finish.to_bytes, job, column);
  }
}

}  // namespace

FinishKernel choose_finish(const Finish& finish) {
  if (!finish.to_bytes) return finish_by_stages;
  size_t next = 1;
  const auto take = [&](Stage::Kind kind) {
    const bool found = next < finish.stages.size() && finish.stages[next].kind == kind &&
                       (kind != Stage::Kind::add || finish.stages[next].operand_is_bytes);
    next += found ? 1 : 0;
    return found;
  };
  Residual residual = take(Stage::Kind::add) ? Residual::before : Residual::none;
  if (next == finish.stages.size()) return one_pass<Linear>(residual);
  if (!take(Stage::Kind::activate)) return finish_by_stages;
  const Kind kind = finish.stages[next - 1].activation.kind;
  if (residual == Residual::none && take(Stage::Kind::add)) residual = Residual::after;
  if (!take(Stage::Kind::affine) || next != finish.stages.size()) return finish_by_stages;

  if (kind == Kind::clamp) return one_pass<Formula<Kind::clamp>>(residual);
  if (kind == Kind::leaky) return one_pass<Formula<Kind::leaky>>(residual);
  if (kind == Kind::hard_swish) return one_pass<Formula<Kind::hard_swish>>(residual);
  if (kAvx512 ? finish.curve.has_value() : kind == Kind::silu) return one_pass<Smooth>(residual);
  return finish_by_stages;
}

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace spotter::engine {

FinishKernel finish_kernel(Isa isa, const Finish& finish) {
  return SPOTTER_FOR_ISA(isa, choose_finish)(finish);
}

void activate(Isa isa, const Activation& activation, std::span<float> values) {
  SPOTTER_FOR_ISA(isa, activate_values)(activation, values);
}

}  // namespace spotter::engine
#endif
