#pragma once

// Arithmetic on whole rows. A row's result does not depend on the others.

#include <cstdint>

namespace covey::cpu {

/// Gives each row of `x` a mean of 0 and a variance of 1. With a `gradient` of that result, it
/// writes the gradient of `x` instead.
void standardize_rows(const float* x, const float* gradient, std::int64_t rows, std::int64_t width,
                      float epsilon, float* to);

void scale_row(float* row, std::int64_t width, float factor);

/// Some queries' scores for some keys. The stride is a multiple of `kMaxLanes`, and all of it may
/// be read and written.
struct ScoreBlock {
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t stride;
  /// How many keys the first query sees. Each later one sees one more, as far as there are any.
  std::int64_t first_sees;
  float scale;
};

/// Replaces each query's scores by the softmax of their scaled values, and hidden ones by 0.
void softmax_of_scores(const ScoreBlock& block, float* scores);

/// Zeroes each weight whose draw is below `rate`, and scales the others up.
void drop_weights(const ScoreBlock& block, const float* draws, float rate, float* weights);

/// Turns the gradient of the `shares` that `softmax_of_scores` gave into that of the scores.
void gradient_of_scores(const ScoreBlock& block, const float* shares, float* gradient);

}  // namespace covey::cpu
