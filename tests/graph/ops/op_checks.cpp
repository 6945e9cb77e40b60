#include "graph/ops/op_checks.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace covey::test {
namespace {

void check_outputs(const Subject& subject, const Values& outputs, const EachSession& sessions,
                   const std::function<void(const std::vector<Tensor>&)>& check) {
  std::vector<FedInput> fed(subject.inputs.size());
  for (std::size_t i = 0; i < fed.size(); ++i)
    fed[i] = {subject.inputs[i], floats(subject.arrays[i].shape, subject.arrays[i].values)};
  sessions([&](const SessionOptions& options) {
    check(Session(subject.graph, options).run({.outputs = outputs}, fed));
  });
}

void expect_reference(const OpCase& op_case, const Subject& subject, const EachSession& sessions) {
  const Array expected = op_case.reference(subject.arrays);
  check_outputs(subject, {subject.output}, sessions, [&](const std::vector<Tensor>& found) {
    EXPECT_EQ(found[0].shape(), expected.shape);
    EXPECT_TRUE(close(numbers(found[0]), expected.values, op_case.tolerance));
  });
}

void expect_finite_differences(const OpCase& op_case, const EachSession& sessions) {
  const Subject subject(op_case);
  constexpr double kStep = 1e-6;
  const Array centre = op_case.reference(subject.arrays);
  const Tensor weights = random_floats(centre.shape, 99);
  const Numbers weight = numbers(weights);
  // Large inputs are probed at a few places, both ends included, and small ones at more.
  const auto places_in = [&](std::size_t input) {
    const std::size_t size = subject.arrays[input].values.size();
    const std::size_t count = std::min<std::size_t>(size, size + weight.size() > 5000 ? 3 : 24);
    std::vector<std::size_t> places(count);
    for (std::size_t i = 1; i < count; ++i) places[i] = i * (size - 1) / (count - 1);
    return places;
  };
  std::vector<Numbers> slopes(subject.inputs.size());
  // A slope is a sum, whose rounding goes by the length of the vector of its terms.
  Numbers longest(slopes.size(), 1);
  for (std::size_t input = 0; input < slopes.size(); ++input) {
    for (const std::size_t place : places_in(input)) {
      Arrays moved = subject.arrays;
      moved[input].values[place] += kStep;
      const Numbers above = op_case.reference(moved).values;
      moved[input].values[place] -= 2 * kStep;
      const Numbers below = op_case.reference(moved).values;
      Numbers terms(weight.size());
      for (std::size_t i = 0; i < terms.size(); ++i)
        terms[i] = weight[i] * (above[i] - below[i]) / (2 * kStep);
      slopes[input].push_back(total(terms));
      longest[input] =
          std::max(longest[input],
                   std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0)));
    }
  }
  for (const Subject& each : {subject, Subject(op_case, true)}) {
    check_outputs(each, each.gradients_under(weights), sessions,
                  [&](const std::vector<Tensor>& found) {
                    for (std::size_t input = 0; input < slopes.size(); ++input) {
                      ASSERT_EQ(found[input].shape(), op_case.shapes[input]);
                      Numbers probed;
                      for (const std::size_t place : places_in(input))
                        probed.push_back(found[input].values<float>()[place]);
                      EXPECT_TRUE(close(probed, slopes[input], op_case.tolerance * longest[input]))
                          << "input " << input;
                    }
                  });
  }
}

}  // namespace

OpCases all_cases() {
  OpCases cases;
  for (const auto family : {elementwise_cases, reduction_cases, movement_cases, array_cases,
                            product_cases, window_cases, sequence_cases, fused_cases}) {
    for (OpCase& op_case : family()) cases.push_back(std::move(op_case));
  }
  return cases;
}

Subject::Subject(const OpCase& op_case, bool open_batch) {
  for (const Shape& shape : op_case.shapes) {
    const bool open = open_batch && inputs.empty() && shape.rank() > 0;
    inputs.push_back(
        graph.input(std::to_string(inputs.size()), DType::f32, open ? shape.with(0, kAny) : shape));
    arrays.push_back(
        {shape, numbers(random_floats(shape, inputs.size(), op_case.low, op_case.high))});
  }
  output = op_case.build(inputs);
}

Values Subject::gradients_under(const Tensor& weights) const {
  return gradients(sum(output * graph.constant(weights)), inputs);
}

void expect_values_and_gradients(const OpCase& op_case, const EachSession& sessions) {
  expect_reference(op_case, Subject(op_case), sessions);
  if (op_case.differentiable) expect_finite_differences(op_case, sessions);
}

void expect_special_values(const OpCase& op_case, const EachSession& sessions) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Subject subject(op_case, true);
  Numbers& values = subject.arrays[0].values;
  for (const double special : {std::nan(""), kInfinity, -kInfinity, 0x1p100, -0x1p100, 0.0, -1.0}) {
    SCOPED_TRACE(special);
    if (!values.empty()) values[values.size() * 2 / 3] = special;
    expect_reference(op_case, subject, sessions);
  }
}

}  // namespace covey::test
