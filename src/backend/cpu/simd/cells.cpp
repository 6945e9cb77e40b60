#include "backend/cpu/simd/cells.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/cells.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

using hn::Add;
using hn::Mul;
using hn::Sub;

/// One vector's worth of units, in each part of arrays that are several times the units wide.
struct UnitSpan {
  std::int64_t units;
  std::int64_t first;

  HWY_INLINE FloatVector get(const float* array, int part = 0) const {
    return load_first(array + part * units + first, units - first);
  }
  HWY_INLINE FloatVector put(FloatVector values, float* array, int part = 0) const {
    store_first(values, units - first, array + part * units + first);
    return values;
  }
};

HWY_INLINE FloatVector sigmoid_slope(FloatVector y) { return Mul(y, Sub(splat(1), y)); }
HWY_INLINE FloatVector tanh_slope(FloatVector y) { return hn::NegMulAdd(y, y, splat(1)); }

HWY_INLINE FloatVector biased(const CellStep& step, UnitSpan at, int gate) {
  return Add(at.get(step.gates, gate), at.get(step.bias, gate));
}

HWY_INLINE void advance_lstm(const CellStep& step, UnitSpan at) {
  const FloatVector input = at.put(sigmoid(biased(step, at, 0)), step.gates, 0);
  const FloatVector forget = at.put(sigmoid(biased(step, at, 1)), step.gates, 1);
  const FloatVector candidate = at.put(tanh(biased(step, at, 2)), step.gates, 2);
  const FloatVector output = at.put(sigmoid(biased(step, at, 3)), step.gates, 3);
  const FloatVector earlier = at.put(at.get(step.state, 1), step.extra);
  const FloatVector cell = hn::MulAdd(forget, earlier, Mul(input, candidate));
  at.put(cell, step.state, 1);
  at.put(Mul(output, tanh(cell)), step.state);
}

HWY_INLINE void unwind_lstm(const CellStepGradient& step, UnitSpan at) {
  const FloatVector input = at.get(step.gates, 0);
  const FloatVector forget = at.get(step.gates, 1);
  const FloatVector candidate = at.get(step.gates, 2);
  const FloatVector output = at.get(step.gates, 3);
  const FloatVector earlier = at.get(step.extra);
  const FloatVector squashed = tanh(hn::MulAdd(forget, earlier, Mul(input, candidate)));
  const FloatVector of_result = at.get(step.of_state);
  const FloatVector of_cell =
      hn::MulAdd(Mul(of_result, output), tanh_slope(squashed), at.get(step.of_state, 1));
  at.put(Mul(Mul(of_cell, candidate), sigmoid_slope(input)), step.of_gates, 0);
  at.put(Mul(Mul(of_cell, earlier), sigmoid_slope(forget)), step.of_gates, 1);
  at.put(Mul(Mul(of_cell, input), tanh_slope(candidate)), step.of_gates, 2);
  at.put(Mul(Mul(of_result, squashed), sigmoid_slope(output)), step.of_gates, 3);
  at.put(splat(0), step.of_state);
  at.put(Mul(of_cell, forget), step.of_state, 1);
}

HWY_INLINE void advance_gru(const CellStep& step, UnitSpan at) {
  const FloatVector reset = sigmoid(Add(biased(step, at, 0), at.get(step.recurrent, 0)));
  const FloatVector update = sigmoid(Add(biased(step, at, 1), at.get(step.recurrent, 1)));
  const FloatVector memory = Add(at.get(step.recurrent, 2), at.get(step.bias, 3));
  const FloatVector candidate = tanh(hn::MulAdd(reset, memory, biased(step, at, 2)));
  at.put(reset, step.gates, 0);
  at.put(update, step.gates, 1);
  at.put(candidate, step.gates, 2);
  at.put(memory, step.extra);
  at.put(hn::MulAdd(update, Sub(at.get(step.state), candidate), candidate), step.state);
}

HWY_INLINE void unwind_gru(const CellStepGradient& step, UnitSpan at) {
  const FloatVector reset = at.get(step.gates, 0);
  const FloatVector update = at.get(step.gates, 1);
  const FloatVector candidate = at.get(step.gates, 2);
  const FloatVector of_result = at.get(step.of_state);
  const FloatVector of_candidate =
      Mul(Mul(of_result, Sub(splat(1), update)), tanh_slope(candidate));
  const FloatVector of_reset = Mul(Mul(of_candidate, at.get(step.extra)), sigmoid_slope(reset));
  const FloatVector of_update =
      Mul(Mul(of_result, Sub(at.get(step.before), candidate)), sigmoid_slope(update));
  at.put(at.put(of_reset, step.of_gates, 0), step.of_recurrent, 0);
  at.put(at.put(of_update, step.of_gates, 1), step.of_recurrent, 1);
  at.put(Mul(at.put(of_candidate, step.of_gates, 2), reset), step.of_recurrent, 2);
  at.put(Mul(of_result, update), step.of_state);
}

void advance(CellKind cell, const CellStep& step) {
  for (UnitSpan at{step.units, 0}; at.first < at.units; at.first += kLanes) {
    if (cell == CellKind::lstm) {
      advance_lstm(step, at);
    } else if (cell == CellKind::gru) {
      advance_gru(step, at);
    } else {
      const FloatVector sum = biased(step, at, 0);
      at.put(at.put(cell == CellKind::relu ? larger(sum, splat(0)) : tanh(sum), step.gates),
             step.state);
    }
  }
}

void unwind(CellKind cell, const CellStepGradient& step) {
  for (UnitSpan at{step.units, 0}; at.first < at.units; at.first += kLanes) {
    if (cell == CellKind::lstm) {
      unwind_lstm(step, at);
    } else if (cell == CellKind::gru) {
      unwind_gru(step, at);
    } else {
      const FloatVector result = at.get(step.gates);
      const FloatVector of_result = at.get(step.of_state);
      at.put(cell == CellKind::relu ? hn::IfThenZeroElse(hn::Le(result, splat(0)), of_result)
                                    : Mul(of_result, tanh_slope(result)),
             step.of_gates);
      at.put(splat(0), step.of_state);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(advance);
HWY_EXPORT(unwind);

void advance_cell(CellKind cell, const CellStep& step) {
  HWY_DYNAMIC_DISPATCH(advance)(cell, step);
}

void unwind_cell(CellKind cell, const CellStepGradient& step) {
  HWY_DYNAMIC_DISPATCH(unwind)(cell, step);
}

}  // namespace covey::cpu
#endif
