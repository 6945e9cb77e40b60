#pragma once

#include <span>
#include <vector>

#include "covey/tensor.h"

namespace covey::detail {

/// Adds up one kind of metric, in doubles.
class Tally {
 public:
  Tally() = default;
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  virtual ~Tally() = default;

  /// `weights` are those of the rows, or none if they count the same.
  virtual void add(const Tensor& first, const Tensor& second, std::span<const float> weights) = 0;
  virtual double value() const = 0;

  /// All that it has gathered, as checkpoints store it, and back.
  virtual std::vector<double> state() const = 0;
  virtual void restore(std::span<const double> state) = 0;
};

}  // namespace covey::detail
