#include "backend/cpu/simd/bf16.h"

#include <hwy/targets.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "support/expect.h"

namespace covey::test {
namespace {

/// With the processor's instructions if it has them, and without.
void on_each_target(const std::function<void()>& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

double rounded(double number) {
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

Numbers mapped(Numbers values, const std::function<double(double)>& function) {
  std::ranges::transform(values, values.begin(), function);
  return values;
}

/// Whole numbers, whose sums are exact, times a `factor` that rounding takes away again.
Tensor whole_numbers(const Shape& shape, unsigned seed, double factor) {
  return floats(shape, mapped(numbers(random_floats(shape, seed, -4, 4)),
                              [&](double x) { return std::round(x) * factor; }));
}

/// Checks a product and both its gradients against those in `f32` of the rounded operands. An op in
/// front of an operand lets the compiler keep that in bf16.
void check_product(const Shape& left, const Shape& right, bool is_narrow, bool rounds_result,
                   const std::function<Value(const Value&, const Value&)>& product) {
  const auto results_in = [&](Precision precision) {
    const Graph graph;
    const double factor = precision == Precision::bf16 ? 1.001 : 1;
    const auto operand = [&](const Shape& shape, unsigned seed) {
      const Value value = graph.constant(whole_numbers(shape, seed, factor));
      return is_narrow ? -value : value;
    };
    const Value a = operand(left, 1);
    const Value b = operand(right, 2);
    const Value result = product(a, b);
    std::vector<Value> outputs = gradients(sum(result * operand(result.shape(), 3)), {a, b});
    outputs.push_back(result);
    return Session(graph, {.threads = 2, .precision = precision}).run({outputs});
  };
  const std::vector<Tensor> expected = results_in(Precision::f32);
  on_each_target([&] {
    const std::vector<Tensor> found = results_in(Precision::bf16);
    for (std::size_t i = 0; i < found.size(); ++i) {
      // Winograd's sums in `f32` are not exact.
      Numbers wanted = mapped(numbers(expected[i]), [](double x) { return std::round(x); });
      if (rounds_result && i != 1) wanted = mapped(wanted, rounded);
      ASSERT_TRUE(close(numbers(found[i]), wanted, 0)) << "output " << i;
    }
  });
}

TEST(Bf16, RoundsToTheNearestAndTiesToEven) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> given = {1 + 0x1p-8F, 1 + 0x3p-8F, -kInfinity, 0,
                              std::bit_cast<float>(0x7F800001)};
  for (const double number : numbers(random_floats({100}, 1, -300, 300)))
    given.push_back(static_cast<float>(number));
  const Numbers expected = mapped({given.begin(), given.end()}, rounded);
  on_each_target([&] {
    std::vector<cpu::Bf16> narrow(given.size());
    std::vector<float> wide(given.size());
    cpu::narrow_to_bf16({given.data()}, std::ssize(given), narrow.data());
    for (const cpu::Elements from : {cpu::Elements{narrow.data(), true}, {given.data()}}) {
      cpu::widen_bf16(from, std::ssize(given), wide.data());
      EXPECT_TRUE(close({wide.begin(), wide.end()}, expected, 0));
    }
  });
}

TEST(Bf16, MatrixProductsAreThoseOfTheRoundedOperands) {
  std::mt19937 random(1);
  const auto size = [&] {
    return static_cast<std::int64_t>(random() % (random() % 3 == 0 ? 600 : 40));
  };
  for (int turn = 0; turn < 32; ++turn) {
    const std::array sizes = {size(), size(), size()};
    const auto [rows, depth, columns] = sizes;
    const MatmulOptions options{turn % 2 == 1, turn / 2 % 2 == 1};
    Shape left = options.transpose_a ? Shape{depth, rows} : Shape{rows, depth};
    const Shape right = options.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
    const Shape batch = turn % 5 == 0 ? Shape{3} : Shape{};
    SCOPED_TRACE(to_string(left) + to_string(right));
    check_product(batch.joined(left), batch.joined(right), turn / 4 % 2 == 1, false,
                  [&](const Value& a, const Value& b) { return matmul(a, b, options); });
  }
}

TEST(Bf16, ConvolutionsAreThoseOfTheRoundedOperands) {
  std::mt19937 random(2);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % most + 1); };
  for (int turn = 0; turn < 48; ++turn) {
    const bool is_depthwise = turn % 4 == 0;
    const std::array sizes = {up_to(5),  up_to(24), up_to(24), up_to(3), up_to(4), up_to(20),
                              up_to(40), up_to(3),  up_to(2),  up_to(2), up_to(3)};
    const auto [batch, height, width, rows, columns, inputs, outputs, down, across, gap, parts] =
        sizes;
    const std::int64_t groups = is_depthwise ? outputs : parts;
    const Shape images{batch, height + 4, width + 6, is_depthwise ? groups : inputs * groups};
    const Shape weight{rows, columns, images[3] / groups, is_depthwise ? groups : outputs * groups};
    const ConvolutionOptions options{
        {down, across}, turn % 3 == 0 ? Padding::valid() : Padding::same(), gap, groups};
    SCOPED_TRACE(to_string(images) + to_string(weight));
    check_product(images, weight, turn % 5 < 2, true,
                  [&](const Value& x, const Value& w) { return conv2d(x, w, options); });
  }
  for (const Shape& images : {Shape{3, 50, 40, 32}, Shape{37, 6, 6, 32}}) {
    check_product(images, {3, 3, 32, 48}, true, true,
                  [](const Value& x, const Value& w) { return conv2d(x, w); });
  }
}

using Network = std::function<Value(const Scope&, const Value&)>;

/// The loss and all gradients.
NamedTensors step_of(const Network& network, const Shape& shape, const SessionOptions& options,
                     bool is_checked = false) {
  const Graph graph;
  const Value output =
      network(graph.scope("net").training(), graph.constant(random_floats(shape, 1)));
  const Value loss = sum(output * graph.constant(random_floats(output.shape(), 2)));
  const std::vector<Variable> weights = graph.scope().parameters();
  std::vector<Value> outputs = gradients(loss, weights);
  outputs.push_back(output);
  const Session session(graph, options);
  const std::vector<Tensor> tensors =
      (is_checked ? check_numerics(session) : session).run({outputs});
  NamedTensors named = {{"output", tensors.back()}};
  for (std::size_t i = 0; i < weights.size(); ++i) named[weights[i].name()] = tensors[i];
  return named;
}

Value normalized(const Scope& scope, Value x) {
  for (const char* name : {"a", "b"}) {
    x = nn::conv2d(scope / name / "conv", x, {.filters = 10, .bias = false});
    x = relu(nn::batch_norm(scope / name / "norm", x));
  }
  return nn::dense(scope / "out", gelu(nn::dense(scope / "hidden", flatten(x), {21})), {3});
}

TEST(Bf16, NeitherNarrowBuffersNorThreadsChangeABit) {
  const Shape shape{20, 17, 9, 3};
  const NamedTensors usual =
      step_of(normalized, shape, {.threads = 1, .precision = Precision::bf16});
  EXPECT_TRUE(
      same_bits(usual, step_of(normalized, shape, {.threads = 3, .precision = Precision::bf16})));
  // The check of numerics keeps every value in `f32`.
  EXPECT_TRUE(same_bits(usual, step_of(normalized, shape, {.precision = Precision::bf16}, true)));
}

TEST(Bf16, SequenceLayersStayNearF32AndGiveTheSameBitsWhenEmulated) {
  const std::vector<Network> networks = {
      [](const Scope& scope, const Value& x) { return nn::lstm(scope, x, {.units = 67}).output; },
      [](const Scope& scope, const Value& x) { return nn::gru(scope, x, {.units = 131}).output; },
      [](const Scope& scope, const Value& x) { return nn::transformer(scope, x, {.heads = 2}); },
      [](const Scope& scope, const Value& x) { return nn::attention(scope, x, {.causal = true}); }};
  for (const Network& network : networks) {
    const NamedTensors exact = step_of(network, {3, 71, 70}, {});
    const NamedTensors usual = step_of(network, {3, 71, 70}, {.precision = Precision::bf16});
    EXPECT_FALSE(same_bits(exact, usual));
    for (const auto& [name, tensor] : exact) {
      if (name.ends_with("key/bias")) continue;  // Its gradient is 0 but for rounding.
      const Numbers wanted = numbers(tensor);
      const Numbers found = numbers(usual.at(name));
      double error = 0;
      double size = 0;
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        error = std::hypot(error, found[i] - wanted[i]);
        size = std::hypot(size, wanted[i]);
      }
      EXPECT_LT(error, 0.015 * size) << name;
    }
    if ((hwy::SupportedTargets() & HWY_AVX2) == 0) continue;
    hwy::SetSupportedTargetsForTest(HWY_AVX2 | HWY_STATIC_TARGET);
    std::string note;
    const SessionOptions options{.on_warning = [&](const std::string& text) { note = text; },
                                 .precision = Precision::bf16};
    EXPECT_TRUE(same_bits(usual, step_of(network, {3, 71, 70}, options)));
    EXPECT_TRUE(contains(note, "bf16 is emulated"));
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace
}  // namespace covey::test
