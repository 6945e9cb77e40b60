#pragma once

// Ops that gradients, layers and optimizers use, and that are not part of the public API.

#include "covey/ops.h"

namespace covey {

/// `x` under the shape that `like` has in a run.
Value reshape_like(const Value& x, const Value& like);

/// `x` repeated to fill the shape that `like` has in a run.
Value broadcast_like(const Value& x, const Value& like);

/// `size` as an `i32` scalar.
Value size_as_value(const Graph& graph, const Size& size);

/// A value of that shape, which is only there to lend it.
Value shape_carrier(const Graph& graph, const Sizes& shape);

/// `x` with its axes from `first` up to `last` as one, which is new if there are none.
Value merge_axes(const Value& x, int first, int last);

/// `x` with one axis in another place, and the others in their order.
Value move_axis(const Value& x, int from, int to);

/// `gather` with indices that are in range by the way they were made, so that no data can fail it.
Value gather_in_range(const Value& x, const Value& indices, int axis);

/// The rows of `table` at `places`, which are each below `first` plus their own sequence's length.
/// They are checked, but the data's longest sequence tells beforehand whether that can fail.
Value gather_places(const Value& table, const Value& places, std::int64_t first);

/// `table` with the entries of its first axis at `ids` [count] replaced by `rows` [count, ...]. Ids
/// that are equal must have equal rows. As a variable's new value, it costs only what those do.
Value put_rows(const Value& table, const Value& ids, const Value& rows);

/// `take_along_axis` for the last axis, with equal sizes before it and no negative index.
Value take_along_last(const Value& x, const Value& indices, bool in_range);

/// The square root, with a gradient of 0 at 0, as PyTorch's lengths and deviations have.
Value root_of_squares(const Value& squares);

/// The running sum from the end of `axis`, if `reverse`.
Value running_sum(const Value& x, int axis, bool reverse);

/// The integers `x`. A run ends with a `DataError` unless `fits` is true for each.
Value require_32_bits(const Value& x, const Value& fits);

/// `gradient`, or if it is empty, zeros in the shape of `value`.
Value or_zeros(const Value& gradient, const Value& value);

/// The sum of `x` over the axes along which `like` would be repeated to fill it.
Value sum_like(const Value& x, const Value& like);

/// `x`, which must have the very shape of `like`, now and in every run.
Value same_shape(const Value& x, const Value& like);

/// `x` with its first axis kept, and the others made into `sample`.
Value reshape_samples(const Value& x, const Shape& sample);

/// The same with its first two axes kept.
Value reshape_steps(const Value& x, const Shape& step);

/// 0, 1, 2 and so on as `i32`, for the time axis of `x` [batch, time, ...].
Value positions(const Value& x);

/// `x` with `fill` past each row's length, if there are `lengths`.
Value fill_padding(const Value& x, const Value& lengths, double fill = 0);

/// The same for zeros in `f32`, as one op. It tells the compiler which steps need no computing.
Value zero_padding(const Value& x, const Value& lengths);

/// `x` with a mean of 0 and a variance of 1 along its last axis.
Value standardize(const Value& x, double epsilon);

/// Minus the log-softmax of `logits` [..., classes] at each of the `i32` `labels` [...].
Value label_loss(const Value& logits, const Value& labels);

/// What tells the next draw in `scope` from all others.
std::int64_t next_stream(const Scope& scope);

/// `x` with its first two axes as one; and `x` with its first axis as the first two of `like`.
Value merge_rows(const Value& x);
Value split_rows(const Value& x, const Value& like);

/// One of two values of equal type and shape. If `flag` is an input, binding a run decides which,
/// and the other is not computed.
Value branch(const Value& flag, const Value& then, const Value& otherwise);

/// The axes of `x` but its last.
Axes leading_axes(const Value& x);

/// The mean and the variance of `x` over its leading axes, in one pass.
std::vector<Value> moments(const Value& x);

/// (x - mean) inverse_deviation scale + shift, where `mean` and `inverse_deviation` are those of
/// `x` itself over its leading axes. The gradient of `x` accounts for that, and they get none.
Value batch_normalize(const Value& x, const Value& mean, const Value& inverse_deviation,
                      const Value& scale, const Value& shift);

/// The scalars of one Adam step.
struct AdamRates {
  Value first_rate;         ///< 1 - beta1
  Value second_rate;        ///< 1 - beta2
  Value step_size;          ///< learning_rate / (1 - beta1^t)
  Value second_correction;  ///< 1 / sqrt(1 - beta2^t)
  Value epsilon;
};

/// The new weight, first moment and second moment.
std::vector<Value> adam_step(const Value& weight, const Value& gradient, const Value& first_moment,
                             const Value& second_moment, const AdamRates& rates);

}  // namespace covey
