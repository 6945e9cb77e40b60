#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "backend/cpu/kernels/kernels.h"

namespace covey::cpu {

/// The real steps of a batch's rows without their padding, in the order of a recurrence: the first
/// step of all rows, then the second, and so on. Rows are ranked longest first, so those that still
/// have a step are neighbours. A step's number in this order is its place.
struct PackedSteps {
  std::int64_t rows;
  std::int64_t time;
  /// By rank.
  std::int64_t* row;
  std::int64_t* length;
  /// The first place of each step, and then the count of all.
  std::int64_t* start;
  /// By place, where a step is among [rows × time].
  std::int64_t* origin;

  std::int64_t count() const { return start[time]; }

  /// How many rows of the ranks from `first` up to `end` have this step.
  std::int64_t active(std::int64_t step, std::int64_t first, std::int64_t end) const {
    return std::min(end, start[step + 1] - start[step]) - first;
  }

  /// Zeroes the steps of `array` [rows, time, width] that lie past these ranks' lengths.
  void clear_padding(std::int64_t first, std::int64_t end, float* array, std::int64_t width) const;
};

/// Adds a kernel's steps that go by `PackedSteps`.
class StepPacking {
 public:
  using RangeFunction = std::function<void(const Frame& frame, const PackedSteps& steps,
                                           std::int64_t first, std::int64_t end)>;

  /// `add_over_places` passes so many places at a time, and then the rest.
  static constexpr std::int64_t kMostPlaces = 96;

  /// Adds the step that checks the input `lengths`, unless that is a scalar, and ranks the rows of
  /// a batch of shape `x`.
  StepPacking(KernelBuilder& builder, std::size_t lengths, const Shape& x);

  PackedSteps in(const Frame& frame) const;

  /// These add a step that calls `run` on ranges of places, or of ranks, where each place takes so
  /// many `products`. Tiles get `gemm`'s scratch, and `more_scratch` after it.
  void add_over_places(KernelBuilder& builder, std::int64_t products, std::size_t more_scratch,
                       RangeFunction run) const;
  void add_over_ranks(KernelBuilder& builder, std::int64_t products, RangeFunction run) const;

 private:
  double cycles(std::int64_t products) const;

  std::int64_t rows_;
  std::int64_t time_;
  Buffer buffer_;
};

/// An input of a kernel, unless it is a scalar that stands for none.
std::optional<Buffer> unless_absent(const KernelBuilder& builder, std::size_t input);

}  // namespace covey::cpu
