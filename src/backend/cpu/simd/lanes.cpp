#include "backend/cpu/simd/lanes.h"

#include <array>
#include <cmath>

#include "base/fail.h"
#include "base/integers.h"
#include "base/portable_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/lanes.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE auto load_lanes(const void* lanes) {
  return hn::LoadU(hn::ScalableTag<T>(), static_cast<const T*>(lanes));
}

HWY_INLINE void store_lanes(FloatVector vector, void* lanes, std::int64_t i) {
  store(vector, static_cast<float*>(lanes) + i);
}

HWY_INLINE void store_lanes(IntegerVector vector, void* lanes, std::int64_t i) {
  hn::StoreU(vector, Integers(), static_cast<std::int32_t*>(lanes) + i);
}

/// The lane function that applies `Function` to vectors of `T` from the inputs numbered `Input`.
template <class T, auto Function, std::size_t... Input>
void map_lanes(const Lanes* registers, const Register* operands, std::int64_t count) {
  const std::array<Lanes, sizeof...(Input)> inputs = {registers[operands[Input]]...};
  void* output = registers[operands[sizeof...(Input)]].data;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; i += kLanes) {
    store_lanes(Function(load_lanes<T>(inputs[Input].template at<T>(i))...), output, i);
  }
}

template <auto Function, class T = float>
constexpr LaneFunction kUnary = map_lanes<T, Function, 0>;
template <auto Function, class T = float>
constexpr LaneFunction kBinary = map_lanes<T, Function, 0, 1>;

template <class Mask>
HWY_INLINE IntegerVector as_flags(Mask mask) {
  return hn::IfThenElseZero(hn::RebindMask(Integers(), mask), hn::Set(Integers(), 1));
}

template <class T>
struct Arithmetic {
  using V = hn::Vec<hn::ScalableTag<T>>;
  static HWY_INLINE V add(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE V subtract(V a, V b) { return hn::Sub(a, b); }
  static HWY_INLINE V multiply(V a, V b) { return hn::Mul(a, b); }
  static HWY_INLINE V minimum(V a, V b) { return smaller(a, b); }
  static HWY_INLINE V maximum(V a, V b) { return larger(a, b); }
  static HWY_INLINE V negative(V x) { return hn::Neg(x); }
  static HWY_INLINE IntegerVector equal(V a, V b) { return as_flags(hn::Eq(a, b)); }
  static HWY_INLINE IntegerVector less(V a, V b) { return as_flags(hn::Lt(a, b)); }
  static HWY_INLINE IntegerVector less_equal(V a, V b) {
    return as_flags(hn::Or(hn::Lt(a, b), hn::Eq(a, b)));
  }
  static HWY_INLINE IntegerVector is_zero(V x) { return equal(x, hn::Zero(hn::ScalableTag<T>())); }
  static HWY_INLINE IntegerVector is_not_zero(V x) {
    return hn::Xor(is_zero(x), hn::Set(Integers(), 1));
  }

  static LaneFunction find(Op op) {
    switch (op) {
      case Op::add: return kBinary<add, T>;
      case Op::subtract: return kBinary<subtract, T>;
      case Op::multiply: return kBinary<multiply, T>;
      case Op::minimum:
      case Op::logical_and: return kBinary<minimum, T>;
      case Op::maximum:
      case Op::logical_or: return kBinary<maximum, T>;
      case Op::negative: return kUnary<negative, T>;
      case Op::equal: return kBinary<equal, T>;
      case Op::less: return kBinary<less, T>;
      case Op::less_equal: return kBinary<less_equal, T>;
      case Op::logical_not: return kUnary<is_zero, T>;
      default: return nullptr;
    }
  }
};

HWY_INLINE IntegerVector same(IntegerVector x) { return x; }
HWY_INLINE FloatVector divide(FloatVector a, FloatVector b) { return hn::Div(a, b); }
HWY_INLINE FloatVector absolute(FloatVector x) { return hn::Abs(x); }
HWY_INLINE FloatVector round_down(FloatVector x) { return hn::Floor(x); }
HWY_INLINE FloatVector root(FloatVector x) { return hn::Sqrt(x); }
HWY_INLINE FloatVector relu(FloatVector x) { return hn::IfThenZeroElse(hn::Le(x, splat(0)), x); }

HWY_INLINE FloatVector relu_gradient(FloatVector gradient, FloatVector output) {
  return hn::IfThenZeroElse(hn::Le(output, splat(0)), gradient);
}

/// These two round as their decompositions do.
HWY_INLINE FloatVector normal_distribution(FloatVector x) {
  const FloatVector error = erf(hn::Mul(x, splat(static_cast<float>(std::numbers::sqrt2 / 2))));
  return hn::MulAdd(splat(0.5F), error, splat(0.5F));
}

HWY_INLINE FloatVector gelu(FloatVector x) { return hn::Mul(x, normal_distribution(x)); }

HWY_INLINE FloatVector gelu_gradient(FloatVector gradient, FloatVector x) {
  constexpr auto kPeak = static_cast<float>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  const FloatVector density = hn::Mul(exp(hn::Mul(hn::Mul(x, x), splat(-0.5F))), splat(kPeak));
  return hn::Mul(gradient, hn::Add(normal_distribution(x), hn::Mul(x, density)));
}

HWY_INLINE IntegerVector choose(IntegerVector condition, IntegerVector a, IntegerVector b) {
  return hn::IfThenElse(hn::Eq(condition, hn::Zero(Integers())), b, a);
}

HWY_INLINE FloatVector batch_normalize(FloatVector x, FloatVector mean,
                                       FloatVector inverse_deviation, FloatVector scale,
                                       FloatVector shift) {
  return hn::MulAdd(hn::Sub(x, mean), hn::Mul(inverse_deviation, scale), shift);
}

HWY_INLINE FloatVector to_float(IntegerVector x) { return hn::ConvertTo(Floats(), x); }

HWY_INLINE IntegerVector to_integer(FloatVector x) {
  return hn::ConvertTo(Integers(), hn::IfThenZeroElse(hn::IsNaN(x), x));
}

HWY_INLINE IntegerVector to_byte(IntegerVector x) {
  return hn::Min(hn::Max(x, hn::Zero(Integers())), hn::Set(Integers(), 255));
}

HWY_INLINE IntegerVector float_to_byte(FloatVector x) { return to_byte(to_integer(x)); }

/// Highway reduces the argument accurately only near 0. Farther lanes go one by one.
template <bool Sine>
HWY_INLINE FloatVector sine_or_cosine(FloatVector x) {
  const auto near = hn::Le(hn::Abs(x), splat(100));
  const FloatVector result = Sine ? hn::Sin(Floats(), x) : hn::Cos(Floats(), x);
  if (hn::AllTrue(Floats(), near)) return result;
  std::array<float, kLanes> lanes;
  store(x, lanes.data());
  for (float& lane : lanes)
    lane = static_cast<float>(Sine ? portable::sin(lane) : portable::cos(lane));
  return hn::IfThenElse(near, result, load(lanes.data()));
}

/// The lane function that calls `Function` for one pair of elements at a time.
template <class T, T (*Function)(T, T)>
void map_pairs(const Lanes* registers, const Register* operands, std::int64_t count) {
  const auto lane = [&](int operand, std::int64_t i) {
    return registers[operands[operand]].template at<T>(i);
  };
  for (std::int64_t i = 0; i < count; ++i) *lane(2, i) = Function(*lane(0, i), *lane(1, i));
}

float power(float a, float b) { return static_cast<float>(portable::pow(a, b)); }

float float_remainder(float a, float b) {
  const float rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Not floor(a / b), whose quotient may be rounded up to a whole number: 1 // 0.1 is 9.
float float_quotient(float a, float b) {
  if (b == 0) return a / b;
  const float rest = std::fmod(a, b);
  return std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1.0F : 0.0F);
}

/// The divider takes longer over a square root and a quotient than all the rest of an Adam step
/// takes, and each processor estimates roots in its own way. So the bits of x give a first guess at
/// the inverse root, and two steps of Newton's bring the root within a millionth.
HWY_INLINE FloatVector root_of_finite(FloatVector x) {
  const FloatVector guess = hn::BitCast(
      Floats(),
      hn::Sub(hn::Set(Integers(), 0x5F1FFFF9), hn::ShiftRight<1>(hn::BitCast(Integers(), x))));
  const FloatVector product = hn::Mul(x, guess);
  const FloatVector factor = hn::NegMulAdd(product, guess, splat(2.38924456F));
  const FloatVector rough = hn::Mul(product, factor);
  // Each `factor` lacks 0.703952253, which these two make up for.
  constexpr float kScale = 0.703952253F;
  const FloatVector square = hn::Mul(rough, hn::Mul(guess, factor));
  return hn::Mul(
      rough, hn::NegMulAdd(square, splat(0.5F * kScale * kScale * kScale), splat(1.5F * kScale)));
}

void adam(const Lanes* registers, const Register* operands, std::int64_t count) {
  const auto lanes = [&](int operand) { return registers[operands[operand]].at(0); };
  const float* weights = lanes(0);
  const float* gradients = lanes(1);
  const float* firsts = lanes(2);
  const float* seconds = lanes(3);
  const FloatVector first_rate = splat(*lanes(4));
  const FloatVector second_rate = splat(*lanes(5));
  const FloatVector step_size = splat(*lanes(6));
  const FloatVector correction = splat(*lanes(7));
  const FloatVector epsilon = splat(*lanes(8));
  float* new_weights = lanes(9);
  float* new_firsts = lanes(10);
  float* new_seconds = lanes(11);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    // All loads come before any store: a store to the same place in another page would stall them.
    const FloatVector weight = load(weights + i);
    const FloatVector gradient = load(gradients + i);
    FloatVector first = load(firsts + i);
    FloatVector second = load(seconds + i);
    first = hn::MulAdd(first_rate, hn::Sub(gradient, first), first);
    second = hn::MulAdd(hn::Mul(second_rate, gradient), gradient,
                        hn::NegMulAdd(second_rate, second, second));
    store(first, new_firsts + i);
    store(second, new_seconds + i);
    const FloatVector divisor = hn::MulAdd(root_of_finite(second), correction, epsilon);
    store(hn::NegMulAdd(step_size, hn::Div(first, divisor), weight), new_weights + i);
  }
}

LaneFunction find_cast(DType from, DType to) {
  if (from == DType::f32) {
    if (to == DType::boolean) return kUnary<Arithmetic<float>::is_not_zero>;
    return to == DType::u8 ? kUnary<float_to_byte> : kUnary<to_integer>;
  }
  if (to == DType::f32) return kUnary<to_float, std::int32_t>;
  if (to == DType::boolean) return kUnary<Arithmetic<std::int32_t>::is_not_zero, std::int32_t>;
  return to == DType::u8 ? kUnary<to_byte, std::int32_t> : kUnary<same, std::int32_t>;
}

LaneFunction find_lane_function(Op op, DType operand, DType result) {
  switch (op) {
    case Op::broadcast_to: return kUnary<same, std::int32_t>;
    case Op::select: return map_lanes<std::int32_t, choose, 0, 1, 2>;
    case Op::cast: return find_cast(operand, result);
    case Op::divide: return kBinary<divide>;
    case Op::pow: return map_pairs<float, power>;
    case Op::floor_divide:
      return operand == DType::f32 ? map_pairs<float, float_quotient>
                                   : map_pairs<std::int32_t, divide_down<std::int32_t>>;
    case Op::remainder:
      return operand == DType::f32 ? map_pairs<float, float_remainder>
                                   : map_pairs<std::int32_t, remainder_down<std::int32_t>>;
    case Op::abs: return kUnary<absolute>;
    case Op::floor: return kUnary<round_down>;
    case Op::sqrt: return kUnary<root>;
    case Op::exp: return kUnary<exp>;
    case Op::expm1: return kUnary<expm1>;
    case Op::log: return kUnary<log>;
    case Op::log1p: return kUnary<log1p>;
    case Op::sin: return kUnary<sine_or_cosine<true>>;
    case Op::cos: return kUnary<sine_or_cosine<false>>;
    case Op::erf: return kUnary<erf>;
    case Op::relu: return kUnary<relu>;
    case Op::relu_gradient: return kBinary<relu_gradient>;
    case Op::gelu: return kUnary<gelu>;
    case Op::gelu_gradient: return kBinary<gelu_gradient>;
    case Op::round_to_bf16: return kUnary<round_to_bf16>;
    case Op::sigmoid: return kUnary<sigmoid>;
    case Op::tanh: return kUnary<tanh>;
    case Op::softplus: return kUnary<softplus>;
    case Op::batch_normalize: return map_lanes<float, batch_normalize, 0, 1, 2, 3, 4>;
    case Op::adam: return adam;
    default:
      return operand == DType::f32 ? Arithmetic<float>::find(op)
                                   : Arithmetic<std::int32_t>::find(op);
  }
}

void widen(const std::byte* from, std::int64_t count, Lane* to) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(from);
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store_lanes(
        hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::uint8_t, Integers>(), bytes + i)), to,
        i);
  }
  for (; i < count; ++i) to[i] = bytes[i];
}

void narrow(const Lane* from, std::int64_t count, std::byte* to) {
  const hn::Rebind<std::uint8_t, Integers> tag;
  auto* bytes = reinterpret_cast<std::uint8_t*>(to);
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::DemoteTo(tag, load_lanes<std::int32_t>(from + i)), tag, bytes + i);
  }
  for (; i < count; ++i) bytes[i] = static_cast<std::uint8_t>(from[i]);
}

void repeat(Lane* lanes, std::int64_t count) {
  const IntegerVector first = hn::Set(Integers(), static_cast<std::int32_t>(lanes[0]));
  for (std::int64_t i = 0; i < count; i += kLanes) store_lanes(first, lanes, i);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(find_lane_function);
HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(repeat);

LaneFunction lane_function(Op op, DType operand, DType result) {
  const LaneFunction function = HWY_DYNAMIC_DISPATCH(find_lane_function)(op, operand, result);
  if (function == nullptr) fail<Error>("the op {} has no CPU kernel", definition_of(op).name);
  return function;
}

void widen_bytes(const std::byte* from, std::int64_t count, Lane* to) {
  HWY_DYNAMIC_DISPATCH(widen)(from, count, to);
}

void narrow_to_bytes(const Lane* from, std::int64_t count, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(narrow)(from, count, to);
}

void repeat_first_lane(Lane* lanes, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(repeat)(lanes, count);
}

}  // namespace covey::cpu
#endif
