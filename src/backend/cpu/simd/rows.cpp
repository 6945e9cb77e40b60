#include "backend/cpu/simd/rows.h"

#include <algorithm>

#include "backend/cpu/simd/upcoming.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

void standardize_each(const float* x, const float* gradient, std::int64_t rows, std::int64_t width,
                      float epsilon, float* to) {
  // Each sum waits for the one before, so several rows take each stage together.
  constexpr std::int64_t kTogether = 4;
  const auto mean_of = [&](const auto& term) HWY_ATTR {
    return hn::Div(sum_of_row(width, term), splat(static_cast<float>(width)));
  };
  for (std::int64_t first = 0; first < rows; first += kTogether) {
    const std::int64_t count = std::min(kTogether, rows - first);
    FloatVector means[kTogether];
    FloatVector scales[kTogether];
    const auto at = [&](const float* array, std::int64_t row, std::int64_t i) HWY_ATTR {
      return load_first(array + (first + row) * width + i, width - i);
    };
    const auto centred = [&](std::int64_t row, std::int64_t i)
                             HWY_ATTR { return hn::Sub(at(x, row, i), means[row]); };
    for (std::int64_t row = 0; row < count; ++row) {
      if (first + row + kTogether < rows)
        fetch_bytes(x + (first + row + kTogether) * width, width * std::int64_t{sizeof(float)});
      means[row] = mean_of([&](std::int64_t i) HWY_ATTR { return at(x, row, i); });
    }
    for (std::int64_t row = 0; row < count; ++row) {
      const FloatVector variance = mean_of(
          [&](std::int64_t i) HWY_ATTR { return hn::Mul(centred(row, i), centred(row, i)); });
      scales[row] = hn::Div(splat(1), hn::Sqrt(hn::Add(variance, splat(epsilon))));
    }
    for (std::int64_t row = 0; row < count; ++row) {
      float* result = to + (first + row) * width;
      const auto y_at = [&](std::int64_t i)
                            HWY_ATTR { return hn::Mul(centred(row, i), scales[row]); };
      if (gradient == nullptr) {
        for (std::int64_t i = 0; i < width; i += kLanes)
          store_first(y_at(i), width - i, result + i);
        continue;
      }
      const auto given = [&](std::int64_t i) HWY_ATTR { return at(gradient, row, i); };
      const FloatVector shift = mean_of(given);
      const FloatVector slope =
          mean_of([&](std::int64_t i) HWY_ATTR { return hn::Mul(given(i), y_at(i)); });
      for (std::int64_t i = 0; i < width; i += kLanes) {
        store_first(hn::Mul(hn::NegMulAdd(y_at(i), slope, hn::Sub(given(i), shift)), scales[row]),
                    width - i, result + i);
      }
    }
  }
}

void scale_each(float* row, std::int64_t width, float factor) {
  for (std::int64_t i = 0; i < width; i += kLanes)
    store_first(hn::Mul(load_first(row + i, width - i), splat(factor)), width - i, row + i);
}

void softmax_each(const ScoreBlock& block, float* scores) {
  constexpr float kLowestExponent = -87;
  for (std::int64_t query = 0; query < block.queries; ++query, scores += block.stride) {
    const std::int64_t seen = std::min(block.keys, block.first_sees + query);
    FloatVector peak = splat(-kInfinity);
    for (std::int64_t i = 0; i < seen; i += kLanes) {
      const auto is_seen = hn::FirstN(Floats(), std::min(seen - i, kLanes));
      peak = hn::IfThenElse(is_seen, hn::Max(peak, load(scores + i)), peak);
    }
    peak = hn::MaxOfLanes(Floats(), peak);
    const FloatVector sum = sum_of_row(seen, [&](std::int64_t i) HWY_ATTR {
      const FloatVector exponent = hn::Mul(hn::Sub(load(scores + i), peak), splat(block.scale));
      // NaN fails the comparison, and goes through the series.
      const FloatVector power = first_lanes(
          hn::IfThenZeroElse(hn::Lt(exponent, splat(kLowestExponent)), exp_plus(exponent, 0)),
          seen - i);
      store(power, scores + i);
      return power;
    });
    const FloatVector inverse = hn::Div(splat(1), sum);
    std::int64_t i = 0;
    for (; i < seen; i += kLanes) store(hn::Mul(load(scores + i), inverse), scores + i);
    for (; i < block.keys; i += kLanes) store(splat(0), scores + i);
  }
}

void drop_each(const ScoreBlock& block, const float* draws, float rate, float* weights) {
  const FloatVector scale = splat(1 / (1 - rate));
  for (std::int64_t i = 0; i < block.queries * block.stride; i += kLanes) {
    const FloatVector kept = hn::IfThenZeroElse(hn::Lt(load(draws + i), splat(rate)), scale);
    store(hn::Mul(load(weights + i), kept), weights + i);
  }
}

void softmax_gradient_each(const ScoreBlock& block, const float* shares, float* gradient) {
  for (std::int64_t start = 0; start < block.queries * block.stride; start += block.stride) {
    const FloatVector common = sum_of_row(block.keys, [&](std::int64_t i) HWY_ATTR {
      return hn::Mul(load(shares + start + i), load(gradient + start + i));
    });
    for (std::int64_t i = start; i < start + block.keys; i += kLanes) {
      const FloatVector factor = hn::Mul(load(shares + i), splat(block.scale));
      store(hn::Mul(hn::Sub(load(gradient + i), common), factor), gradient + i);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(standardize_each);
HWY_EXPORT(scale_each);
HWY_EXPORT(softmax_each);
HWY_EXPORT(drop_each);
HWY_EXPORT(softmax_gradient_each);

void standardize_rows(const float* x, const float* gradient, std::int64_t rows, std::int64_t width,
                      float epsilon, float* to) {
  HWY_DYNAMIC_DISPATCH(standardize_each)(x, gradient, rows, width, epsilon, to);
}

void scale_row(float* row, std::int64_t width, float factor) {
  HWY_DYNAMIC_DISPATCH(scale_each)(row, width, factor);
}

void softmax_of_scores(const ScoreBlock& block, float* scores) {
  HWY_DYNAMIC_DISPATCH(softmax_each)(block, scores);
}

void drop_weights(const ScoreBlock& block, const float* draws, float rate, float* weights) {
  HWY_DYNAMIC_DISPATCH(drop_each)(block, draws, rate, weights);
}

void gradient_of_scores(const ScoreBlock& block, const float* shares, float* gradient) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient_each)(block, shares, gradient);
}

}  // namespace covey::cpu
#endif
