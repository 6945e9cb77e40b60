#include "support/expect.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace covey::test {

Numbers numbers(const Tensor& tensor) {
  const Tensor wide = tensor.to(DType::f64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

Tensor floats(const Shape& shape, const Numbers& values) {
  return Tensor(shape, values).to(DType::f32);
}

Tensor random_floats(const Shape& shape, unsigned seed, double low, double high) {
  std::mt19937 random(seed);
  Tensor tensor(DType::f32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = static_cast<float>(low + (high - low) * static_cast<double>(random()) * 0x1p-32);
  }
  return tensor;
}

testing::AssertionResult close(const Numbers& found, const Numbers& expected, double tolerance) {
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " numbers, not " << expected.size();
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    double wanted = expected[i];
    if (std::abs(wanted) > std::numeric_limits<float>::max())
      wanted *= std::numeric_limits<double>::infinity();
    const bool matches = std::isfinite(wanted)
                             ? std::abs(found[i] - wanted) <= tolerance * (1 + std::abs(wanted))
                             : found[i] == wanted || (std::isnan(found[i]) && std::isnan(wanted));
    if (!matches)
      return testing::AssertionFailure()
             << "element " << i << " is " << found[i] << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bits(const NamedTensors& a, const NamedTensors& b) {
  if (a.empty() || a.size() != b.size())
    return testing::AssertionFailure() << a.size() << " tensors and " << b.size();
  for (const auto& [name, tensor] : a) {
    const Tensor& other = b.at(name);
    if (tensor.dtype() != other.dtype() || tensor.shape() != other.shape() ||
        !std::equal(tensor.bytes(), tensor.bytes() + tensor.byte_size(), other.bytes())) {
      return testing::AssertionFailure() << name << " differs";
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\n  " << text << "\nlacks\n  " << part;
}

Tensor evaluate(const Value& value, std::int64_t seed) {
  return Session(value.graph(), {.seed = seed}).run({.outputs = {value}}).front();
}

}  // namespace covey::test
