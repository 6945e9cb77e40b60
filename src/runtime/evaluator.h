#pragma once

#include <vector>

#include "runtime/session_state.h"

namespace covey {

/// Computes values that depend on constants alone, on the calling thread.
class Evaluator {
 public:
  Evaluator();

  std::vector<Tensor> operator()(const std::vector<Value>& values) const;

  /// A new `f32` tensor whose axis i is `tensor`'s axis `axes[i]`.
  Tensor transposed(const Tensor& tensor, const std::vector<int>& axes) const;

 private:
  Pool pool_{{.workers = 1}};
  Environment environment_;
};

}  // namespace covey
