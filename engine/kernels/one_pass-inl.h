// The common finishes in one pass, in registers, once for each target.
#if defined(SPOTTER_ONE_PASS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPOTTER_ONE_PASS_INL_H
#undef SPOTTER_ONE_PASS_INL_H
#else
#define SPOTTER_ONE_PASS_INL_H
#endif

#include "engine/kernels/activation-inl.h"
#include "engine/kernels/finish.h"

#if SPOTTER_VECTOR_TARGET
HWY_BEFORE_NAMESPACE();
namespace spotter::engine::HWY_NAMESPACE {

using Operand = OnePass::Operand;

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

template <Activation::Kind Which>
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

// Finishes `Columns` columns, from `column` on, a few cells at a time.
template <typename Function, Operand With, Storage To, int Columns>
class Finisher {
 public:
  static constexpr int kVectors = Columns * kVectorsPerColumn;

  HWY_INLINE Finisher(const Finish& finish, int column, const CellList* lists, const CellList& outputs)
      : function_(
            finish,
            finish.stages[std::min<size_t>(With == Operand::added_before ? 2 : 1, finish.stages.size() - 1)]
                .activation),
        outputs_(outputs.at),
        first_byte_(column * column_bytes(To)) {
    const Stage& entry = finish.stages.front();
    const Stage& operand = finish.stages[With == Operand::none ? 0 : With == Operand::added_after ? 2 : 1];
    const Stage& exit = finish.stages.back();
    const bool exits = finish.stages.size() > 1 && exit.kind == Stage::Kind::affine;
    operands_ = lists[operand.list].at;
    SPOTTER_EACH(v, kVectors) {
      const int lane = column * kLanes + v * kWidth;
      Constants& k = constants_[v];
      k = {load_floats(&entry.scale[lane]), load_floats(&entry.offset[lane]),
           load_floats(&operand.scale[lane]), exits ? load_floats(&exit.scale[lane]) : splat(1),
           exits ? load_floats(&exit.offset[lane]) : splat(0)};
      if (With == Operand::added_after) k.gain = hn::Mul(k.gain, k.exit_scale);
      function_.prepare(k, With == Operand::added_before);
      operand_offset_[v] = load_floats(&operand.offset[lane]);
      operand_at_[v] =
          With == Operand::none ? 0 : operand.columns[lane / kLanes] + lane % kLanes * sizeof(OperandElement);
    }
  }

  // `values` are the sums of the cells from `cell` on. Bytes come in whole vectors, or in three columns.
  template <int Cells>
  HWY_INLINE void finish(Floats* values, int cell) const {
    SPOTTER_EACH(i, Cells * kVectors) {
      const int v = i % kVectors;
      const Constants& k = constants_[v];
      Floats x = hn::MulAdd(values[i], k.scale, k.offset);
      if constexpr (With == Operand::none || With == Operand::added_after) x = function_(x, k);
      if constexpr (With != Operand::none) {
        const Floats other = load_as_floats<OperandElement>(operands_[cell + i / kVectors] + operand_at_[v]);
        x = With == Operand::multiplied
                ? hn::MulAdd(hn::Mul(x, hn::MulAdd(other, k.gain, operand_offset_[v])), k.exit_scale,
                             k.exit_offset)
                : hn::MulAdd(other, k.gain, x);
      }
      values[i] = With == Operand::added_before ? function_(x, k) : x;
    }
    // Last cell first: where a list repeats its last pointer, the real cell is written last.
    constexpr int kAtOnce = To == Storage::bytes ? 4 / kVectors : 1;
    SPOTTER_EACH(i, Cells / kAtOnce) {
      const int at = Cells - (i + 1) * kAtOnce;
      const Floats* own = values + at * kVectors;
      if constexpr (To != Storage::bytes) {
        SPOTTER_EACH(c, Columns) {
          store_column<To>(own + c * kVectorsPerColumn,
                           outputs_[cell + at] + first_byte_ + c * column_bytes(To));
        }
      } else if constexpr (Columns == 3) {
        const Floats four[] = {own[0], own[1], own[2], own[2]};
        hn::BlendedStore(round_to_bytes(four), hn::FirstN(kU8, 3 * kLanes), kU8,
                         reinterpret_cast<std::uint8_t*>(outputs_[cell + at] + first_byte_));
      } else {
        store_over_cells<kAtOnce>(kU8, round_to_bytes(own), outputs_ + cell + at, first_byte_);
      }
    }
  }

 private:
  using OperandElement = std::conditional_t<To == Storage::bytes, std::uint8_t, float>;

  Function function_;
  Constants constants_[kVectors];
  Floats operand_offset_[kVectors];
  std::ptrdiff_t operand_at_[kVectors];
  std::byte* const* operands_;
  std::byte* const* outputs_;
  size_t first_byte_;
};

}  // namespace spotter::engine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
