// How vectors are multiplied and added: as floats, or as pairs of bf16. Highway has no target with
// AVX512-BF16, so its three instructions are written out. Included once for each instruction set.

#if defined(COVEY_BF16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_BF16_INL_H
#undef COVEY_BF16_INL_H
#else
#define COVEY_BF16_INL_H
#endif

#include "backend/cpu/simd/bf16.h"
#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {

using Halves = hn::Rebind<std::uint16_t, Floats>;
using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE FloatVector upper_half(FloatVector x) {
  return hn::And(x, hn::BitCast(Floats(), hn::Set(Words(), 0xFFFF0000U)));
}

HWY_INLINE FloatVector lower_half(FloatVector x) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Words(), x)));
}

HWY_INLINE FloatVector round_to_bf16(FloatVector x) {
  const auto bits = hn::BitCast(Words(), x);
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
  const auto raised = hn::Add(hn::Add(bits, hn::Set(Words(), 0x7FFF)), is_odd);
  const auto quiet = hn::Or(bits, hn::Set(Words(), 0x400000));
  return upper_half(
      hn::IfThenElse(hn::IsNaN(x), hn::BitCast(Floats(), quiet), hn::BitCast(Floats(), raised)));
}

struct InFloats {
  static HWY_INLINE FloatVector multiply_add(FloatVector a, FloatVector b, FloatVector sum) {
    return hn::MulAdd(a, b, sum);
  }
};

struct InEmulatedPairs {
  /// The second term comes first, as in the instruction.
  static HWY_INLINE FloatVector multiply_add(FloatVector a, FloatVector b, FloatVector sum) {
    return hn::MulAdd(lower_half(a), lower_half(b), hn::MulAdd(upper_half(a), upper_half(b), sum));
  }

  static HWY_INLINE hn::Vec<Halves> narrow(FloatVector x) {
    const auto bits = hn::ShiftRight<16>(hn::BitCast(Words(), round_to_bf16(x)));
    return hn::DemoteTo(Halves(), hn::BitCast(Integers(), bits));
  }

  static HWY_INLINE FloatVector pair(FloatVector first, FloatVector second) {
    const auto low = hn::ShiftRight<16>(hn::BitCast(Words(), round_to_bf16(first)));
    return hn::Or(hn::BitCast(Floats(), low), round_to_bf16(second));
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct InPairs {
  static HWY_INLINE FloatVector multiply_add(FloatVector a, FloatVector b, FloatVector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }

  static HWY_INLINE hn::Vec<Halves> narrow(FloatVector x) {
    hn::Vec<Halves> result;
    asm("vcvtneps2bf16 %1, %0" : "=v"(result.raw) : "v"(x.raw));
    return result;
  }

  static HWY_INLINE FloatVector pair(FloatVector first, FloatVector second) {
    __m512i both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first.raw), "v"(second.raw));
    const auto places = hn::Add(hn::Mul(hn::Iota(Words(), 0), hn::Set(Words(), 0x10001)),
                                hn::Set(Words(), kLanes << 16));
    return {_mm512_castsi512_ps(_mm512_permutexvar_epi16(places.raw, both))};
  }
};

/// Whether the processor can run `InPairs`.
HWY_INLINE bool has_pairs() { return __builtin_cpu_supports("avx512bf16"); }
#else
struct InPairs : InEmulatedPairs {};
HWY_INLINE bool has_pairs() { return false; }
#endif

}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
