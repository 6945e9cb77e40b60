#include <algorithm>
#include <cmath>

#include "graph/ops/internal_ops.h"
#include "graph/ops/recurrent.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

constexpr std::int64_t kTime = 5;
constexpr std::int64_t kFeatures = 3;
constexpr std::array kLengths = {2, 0, 5, 4};

Value lengths_in(const Value& beside) {
  return beside.graph().constant(Tensor({4}, std::vector(kLengths.begin(), kLengths.end())));
}

double gate_of(double x) { return 1 / (1 + std::exp(-x)); }

/// The arrays are x, the weight, the recurrent weight, the bias and the first state.
Numbers next_state(CellKind cell, const Arrays& a, std::int64_t row, std::int64_t step,
                   const Numbers& state) {
  const std::int64_t units = a[2].shape[0];
  Numbers next = state;
  for (std::int64_t unit = 0; unit < units; ++unit) {
    std::array<double, 4> own{};
    std::array<double, 4> past{};
    for (std::int64_t gate = 0; gate < widths_of(cell).gates; ++gate) {
      const std::int64_t column = gate * units + unit;
      own[gate] = a[3].values[column];
      for (std::int64_t i = 0; i < kFeatures; ++i)
        own[gate] += a[0].at({row, step, i}) * a[1].at({i, column});
      for (std::int64_t i = 0; i < units; ++i)
        past[gate] += state[i] * a[2].values[i * a[2].shape[1] + column];
    }
    const auto gate = [&](int number) { return gate_of(own[number] + past[number]); };
    if (cell == CellKind::lstm) {
      next[units + unit] = gate(1) * state[units + unit] + gate(0) * std::tanh(own[2] + past[2]);
      next[unit] = gate(3) * std::tanh(next[units + unit]);
    } else if (cell == CellKind::gru) {
      const double candidate =
          std::tanh(own[2] + gate(0) * (past[2] + a[3].values[3 * units + unit]));
      next[unit] = (1 - gate(1)) * candidate + gate(1) * state[unit];
    } else {
      next[unit] = std::tanh(own[0] + past[0]);
    }
  }
  return next;
}

/// Each row's steps, and then its last state.
Array run_rows(CellKind cell, bool reverse, const Arrays& a) {
  const std::int64_t units = a[2].shape[0];
  const std::int64_t width = widths_of(cell).state * units;
  Array result{{4, kTime + widths_of(cell).state, units}, {}};
  for (std::int64_t row = 0; row < 4; ++row) {
    Numbers state(a[4].values.begin() + row * width, a[4].values.begin() + (row + 1) * width);
    Numbers steps(kTime * units);
    for (std::int64_t taken = 0; taken < kLengths[row]; ++taken) {
      const std::int64_t step = reverse ? kLengths[row] - 1 - taken : taken;
      state = next_state(cell, a, row, step, state);
      std::copy_n(state.begin(), units, steps.begin() + step * units);
    }
    result.values.insert(result.values.end(), steps.begin(), steps.end());
    result.values.insert(result.values.end(), state.begin(), state.end());
  }
  return result;
}

OpCase recurrent_case(const std::string& name, CellKind cell, std::int64_t units, bool reverse) {
  const auto [gates, biases, state] = widths_of(cell);
  return {name,
          {{4, kTime, kFeatures},
           {kFeatures, gates * units},
           {units, gates * units},
           {biases * units},
           {4, state, units}},
          [=](const Values& v) {
            const RecurrentOutputs outputs =
                recurrent(cell, {v[0], v[1], v[2], v[3], lengths_in(v[0]), v[4]}, reverse);
            return concat({outputs.steps, outputs.state}, 1);
          },
          [=](const Arrays& a) { return run_rows(cell, reverse, a); },
          -0.6,
          0.6,
          true,
          1e-5};
}

}  // namespace

OpCases sequence_cases() {
  return {recurrent_case("rnn", CellKind::tanh, 19, false),
          recurrent_case("lstm", CellKind::lstm, 5, false),
          recurrent_case("lstm_backward", CellKind::lstm, 17, true),
          recurrent_case("gru", CellKind::gru, 17, false),
          recurrent_case("gru_backward", CellKind::gru, 1, true),
          {"masked_positions",
           {{4, kTime}},
           [](const Values& v) {
             return fill_padding(v[0] + cast(positions(v[0]), DType::f32), lengths_in(v[0]), 7);
           },
           [](const Arrays& a) {
             return tabulate({4, kTime}, [&](const Index& i) {
               return i[1] < kLengths[i[0]] ? a[0].at(i) + static_cast<double>(i[1]) : 7;
             });
           }}};
}

}  // namespace covey::test
