#pragma once

#include <array>
#include <random>

#include "runtime/session_state.h"
#include "support/expect.h"

namespace covey::test {

/// A seeded random graph, with gradients and assignments.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) {
    constexpr std::array kSizes = {1, 2, 7, 16, 33, 150, 270};
    rows_ = kSizes[pick(kSizes.size())];
    columns_ = kSizes[pick(kSizes.size())];
    const Value x = graph_.input("x", DType::f32, {kAny, columns_});
    inputs_ = {{x, random_floats({rows_, columns_}, seed)}};
    values_ = {x, variable({rows_, columns_}), variable({rows_, columns_})};
    const std::vector<Variable> states = variables_;
    for (std::size_t count = 5 + pick(30); count > 0; --count) values_.push_back(next_value());

    const Value loss = mean(values_.back() * any());
    request_.outputs = {loss, any(), any(), any() > 0, reshape(any(), {kAny})};
    const std::vector<Value> slopes = gradients(loss, variables_);
    Update& update = request_.updates.emplace_back();
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const bool takes_any_value = i < states.size() && pick(3) > 0;
      update.assignments.push_back(
          {variables_[i], takes_any_value ? any() : variables_[i] - 0.1 * slopes[i]});
    }
  }

  /// The outputs of two runs, and then the variables.
  NamedTensors outcome(const CompileOptions& options, int workers,
                       const Device& device = {}) const {
    const Pool pool({.workers = workers});
    const Session session(Session(graph_, {.seed = 5, .pool = pool, .device = device}).core(),
                          std::make_shared<Instruments>(Instruments{options}));
    NamedTensors found;
    for (int run = 0; run < 2; ++run) {
      for (const Tensor& output : session.run(request_, inputs_))
        found["output " + std::to_string(found.size())] = output;
    }
    for (const Variable& each : variables_) found[each.name()] = session.get(each);
    return found;
  }

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }

  /// Recent values are likelier, which makes long chains.
  Value any() { return values_[values_.size() - 1 - pick(pick(2) == 0 ? 3 : values_.size())]; }

  Variable variable(const Shape& shape) {
    return variables_.emplace_back(
        graph_.scope().unique("v").variable("value", shape, nn::uniform(-1, 1)));
  }

  Value next_value() {
    const Value a = any();
    const Value b = any();
    const auto scale = static_cast<double>(columns_);
    switch (pick(17)) {
      case 0: return a + b;
      case 1: return tanh(a * b);
      case 2: return relu(a - variable({columns_}));
      case 3: return sigmoid(a * variable({rows_, 1}));
      case 4: return select(a > b, a, b * variable({}));
      case 5: return matmul(a, variable({columns_, columns_})) / scale;
      case 6: return tanh(matmul(a, variable({columns_, columns_}), {.transpose_b = true}) + a);
      case 7: return tanh(matmul(b, matmul(a, b, {.transpose_a = true})) / scale);
      case 8: return a - mean(b, {static_cast<int>(pick(2))}, true);
      case 9: return softmax(a) * max(b);
      case 10:
        return reshape(sin(reshape(a, {columns_, rows_})) * variable({rows_}), {rows_, columns_});
      case 11: return reshape(transpose(a), {rows_, columns_});
      case 12: return slice(concat({a, b}, 1), 1, 1, columns_ + 1);
      case 13: return nn::dropout(graph_.scope().training(), a);
      case 14: return stop_gradient(a);
      case 15: return image_op(a) + b;
      default: return gather(a, argmax(b) * 0) + cast(cast(b * 3, DType::i32), DType::f32) / 3;
    }
  }

  Value image_op(const Value& matrix) {
    const Value images = reshape(matrix, {rows_, columns_, 1, 1});
    const Value features = relu(conv2d(images, variable({3, 1, 1, 2})));
    return reshape(
        mean(max_pool(features, {.kernel = {2, 1}, .stride = 1, .padding = Padding::same()}), {3}),
        {rows_, columns_});
  }

  std::mt19937 random_;
  Graph graph_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::vector<Value> values_;
  std::vector<Variable> variables_;
  std::vector<FedInput> inputs_;
  RunRequest request_;
};

}  // namespace covey::test
