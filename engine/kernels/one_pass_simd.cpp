// The common finishes in one pass, in registers: affine, [operand], [activate, [add], [affine]].
#include "engine/kernels/finish.h"
#include "engine/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/one_pass_simd.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/activation-inl.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {
namespace {

using Kind = Activation::Kind;
enum class Operand { none, added_before, added_after, multiplied };

// The constants of one vector of lanes. With an operand o, the result is
// f(sum * scale + offset + o * gain) * exit_scale + exit_offset, or likewise with o after f.
struct Constants {
  Floats scale, offset, gain, exit_scale, exit_offset;

  // Makes f's argument x * by + plus.
  HWY_INLINE void change_unit(Floats by, Floats plus, bool operand_too) {
    scale = hn::Mul(scale, by);
    offset = hn::MulAdd(offset, by, plus);
    if (operand_too) gain = hn::Mul(gain, by);
  }
};

// A function gives f(x) * exit_scale + exit_offset, and may rewrite the constants to get there sooner.
struct Linear {
  Linear(const Finish&, const Activation&) {}
  HWY_INLINE void prepare(Constants&, bool) const {}
  HWY_INLINE Floats operator()(Floats x, const Constants&) const { return x; }
};

// Scaling commutes with a clamp, so the bounds can move instead.
struct Clamp {
  Clamp(const Finish&, const Activation& activation) : low(activation.low), high(activation.high) {}
  HWY_INLINE void prepare(Constants& k, bool operand_before) const {
    k.change_unit(k.exit_scale, k.exit_offset, operand_before);
    const Floats bottom = hn::MulAdd(splat(low), k.exit_scale, k.exit_offset);
    k.exit_offset = hn::MulAdd(splat(high), k.exit_scale, k.exit_offset);
    k.exit_scale = bottom;
  }
  HWY_INLINE Floats operator()(Floats x, const Constants& k) const {
    return hn::Min(hn::Max(x, k.exit_scale), k.exit_offset);
  }
  float low, high;
};

struct Leaky {
  Leaky(const Finish&, const Activation& activation) : slope(splat(activation.slope)) {}
  HWY_INLINE void prepare(Constants& k, bool operand_before) const {
    k.change_unit(k.exit_scale, k.exit_offset, operand_before);
    k.exit_offset = hn::NegMulAdd(k.exit_offset, slope, k.exit_offset);
  }
  HWY_INLINE Floats operator()(Floats x, const Constants& k) const {
    return hn::Max(x, hn::MulAdd(x, slope, k.exit_offset));
  }
  Floats slope;
};

template <Kind Which>
struct Formula {
  Formula(const Finish&, const Activation&) {}
  HWY_INLINE void prepare(Constants&, bool) const {}
  HWY_INLINE Floats operator()(Floats x, const Constants& k) const {
    return hn::MulAdd(activated<Which>({}, x), k.exit_scale, k.exit_offset);
  }
};

#if HWY_TARGET == HWY_AVX3
struct Smooth {
  Smooth(const Finish& finish, const Activation&) : density(finish.curve->density) {
    SPOTTER_EACH(i, 6) terms[i] = load_floats(finish.curve->terms[i / 2].data() + i % 2 * 16).raw;
  }
  HWY_INLINE void prepare(Constants& k, bool operand_before) const {
    k.change_unit(splat(density), splat(0), operand_before);
  }
  HWY_INLINE Floats term(int power, __m512i piece) const {
    return Floats{_mm512_permutex2var_ps(terms[2 * power], piece, terms[2 * power + 1])};
  }
  HWY_INLINE Floats operator()(Floats x, const Constants& k) const {
    constexpr int kSmallerMagnitudeWithFirstSign = 2;
    const Floats near{_mm512_range_ps(x.raw, splat(15).raw, kSmallerMagnitudeWithFirstSign)};
    const auto piece = hn::BitCast(kI32, hn::Add(near, splat(kRoundingBias))).raw;
    const Floats y = hn::MulAdd(hn::MulAdd(term(2, piece), x, term(1, piece)), x, term(0, piece));
    return hn::MulAdd(y, k.exit_scale, k.exit_offset);
  }
  float density;
  __m512 terms[6];
};
#else
// Smaller registers hold no curve, so SiLU alone has a quick form: with x counted in negative powers of two,
// it is a multiple of x / (1 + 2^x).
struct Smooth {
  Smooth(const Finish&, const Activation&) {}
  HWY_INLINE void prepare(Constants& k, bool operand_before) const {
    k.change_unit(splat(-kLog2e), splat(0), operand_before);
    k.exit_scale = hn::Mul(k.exit_scale, splat(-1 / kLog2e));
  }
  HWY_INLINE Floats operator()(Floats x, const Constants& k) const {
    return hn::MulAdd(hn::Div(x, hn::Add(splat(1), power_of_two<true>(x))), k.exit_scale, k.exit_offset);
  }
};
#endif

// Works on `Columns` columns of as many cells as make kBatch vectors.
template <typename Function, Operand With, Storage To, int Columns>
HWY_INLINE void finish_columns(const Finish& finish, const FinishJob& job, int first,
                               const Function& function) {
  using OperandElement = std::conditional_t<To == Storage::bytes, std::uint8_t, float>;
  constexpr int kBatch = kAvx512 ? 8 : 4;
  constexpr int kVectors = Columns * kVectorsPerColumn;
  constexpr int kCells = kBatch / kVectors;
  const int column = job.first_column + first;
  const Stage& entry = finish.stages.front();
  const Stage& operand = finish.stages[With == Operand::none ? 0 : With == Operand::added_after ? 2 : 1];
  const Stage& exit = finish.stages.back();
  const bool exits = finish.stages.size() > 1 && exit.kind == Stage::Kind::affine;

  Constants constants[kVectors];
  Floats operand_offset[kVectors];
  std::ptrdiff_t operand_at[kVectors];
  SPOTTER_EACH(v, kVectors) {
    const int lane = column * kLanes + v * kWidth;
    Constants& k = constants[v];
    k = {load_floats(&entry.scale[lane]), load_floats(&entry.offset[lane]), load_floats(&operand.scale[lane]),
         exits ? load_floats(&exit.scale[lane]) : splat(1),
         exits ? load_floats(&exit.offset[lane]) : splat(0)};
    if (With == Operand::added_after) k.gain = hn::Mul(k.gain, k.exit_scale);
    function.prepare(k, With == Operand::added_before);
    operand_offset[v] = load_floats(&operand.offset[lane]);
    operand_at[v] =
        With == Operand::none ? 0 : operand.columns[lane / kLanes] + lane % kLanes * sizeof(OperandElement);
  }

  const bool integers = finish.integer_sums;
  const auto* sums = job.sums.columns + first;
  std::byte* const* operands = job.lists[operand.list].at;
  std::byte* const* outputs = job.outputs.at;
  for (int cell = 0, cells = job.cells; cell < cells; cell += kCells) {
    Floats values[kBatch];
    SPOTTER_EACH(i, kBatch) {
      const int v = i % kVectors;
      values[i] = load_floats(sums[v / kVectorsPerColumn] + (cell + i / kVectors) * kLanes +
                              v % kVectorsPerColumn * kWidth);
    }
    if (integers) {
      SPOTTER_EACH(i, kBatch) values[i] = hn::ConvertTo(kF32, hn::BitCast(kI32, values[i]));
    }
    SPOTTER_EACH(i, kBatch) {
      const int v = i % kVectors;
      const Constants& k = constants[v];
      Floats x = hn::MulAdd(values[i], k.scale, k.offset);
      if constexpr (With == Operand::none || With == Operand::added_after) x = function(x, k);
      if constexpr (With != Operand::none) {
        const Floats other = load_as_floats<OperandElement>(operands[cell + i / kVectors] + operand_at[v]);
        x = With == Operand::multiplied ? hn::MulAdd(hn::Mul(x, hn::MulAdd(other, k.gain, operand_offset[v])),
                                                     k.exit_scale, k.exit_offset)
                                        : hn::MulAdd(other, k.gain, x);
      }
      values[i] = With == Operand::added_before ? function(x, k) : x;
    }
    // Last cell first: where a list repeats its last pointer, the real cell is written last.
    if constexpr (To == Storage::bytes) {
      SPOTTER_EACH(half, kBatch / 4) {
        const int from = kBatch - 4 - 4 * half;
        store_over_cells<4 / kVectors>(kU8, round_to_bytes(values + from), outputs + cell + from / kVectors,
                                       column * kLanes);
      }
    } else {
      SPOTTER_EACH(i, kCells * Columns) {
        const int at = kCells - 1 - i / Columns;
        store_column<To>(values + at * kVectors + i % Columns * kVectorsPerColumn,
                         outputs[cell + at] + (column + i % Columns) * column_bytes(To));
      }
    }
  }
}

template <typename Function, Operand With, Storage To>
void finish_in_one_pass(const Finish& finish, const FinishJob& job) {
  const size_t position = std::min<size_t>(With == Operand::added_before ? 2 : 1, finish.stages.size() - 1);
  const Function function(finish, finish.stages[position].activation);
  int done = 0;
  if constexpr (kAvx512) {
    if constexpr (With == Operand::none) {
      if (job.columns == 4)
        return finish_columns<Function, With, To, 4 / kVectorsPerColumn>(finish, job, 0, function);
    }
    for (; done + 2 <= job.columns; done += 2)
      finish_columns<Function, With, To, kAvx512 ? 2 : 1>(finish, job, done, function);
  }
  for (; done < job.columns; ++done) finish_columns<Function, With, To, 1>(finish, job, done, function);
}

template <typename Function, Storage To, Operand... Others>
FinishKernel among(Operand operand) {
  FinishKernel kernel = operand == Operand::none ? finish_in_one_pass<Function, Operand::none, To> : nullptr;
  ((kernel = operand == Others ? finish_in_one_pass<Function, Others, To> : kernel), ...);
  return kernel;
}

}  // namespace

FinishKernel choose_one_pass(const Finish& finish) {
  using enum Operand;
  using enum Storage;
  const bool to_bytes = finish.storage == bytes;
  size_t next = 1;
  const auto take = [&](Stage::Kind kind) {
    const bool found =
        next < finish.stages.size() && finish.stages[next].kind == kind &&
        (finish.stages[next].columns.empty() || finish.stages[next].operand_is_bytes == to_bytes);
    next += found ? 1 : 0;
    return found;
  };
  Operand operand = take(Stage::Kind::add) ? added_before : take(Stage::Kind::multiply) ? multiplied : none;
  const bool linear = operand == multiplied || !take(Stage::Kind::activate);
  const Kind kind = finish.stages[next - 1].activation.kind;
  if (!linear && operand == none && take(Stage::Kind::add)) operand = added_after;
  if (!linear || operand == multiplied) take(Stage::Kind::affine);
  if (next != finish.stages.size() || !finish.tame) return nullptr;

  if (finish.storage == bits) return linear ? among<Linear, bits, added_before>(operand) : nullptr;
  if (to_bytes) {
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
