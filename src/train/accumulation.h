#pragma once

#include <cstdint>

#include "covey/scope.h"
#include "nn/pace.h"

namespace covey {

/// Makes one step of an optimizer out of several batches. Every batch runs the same plan, and all
/// that is remembered between them is in variables, so a checkpoint may fall anywhere.
class Accumulation {
 public:
  /// Declares its variables in the optimizer's `scope`. `rows` is the size of a batch, and a step
  /// ends after `batches` of them or with the last of `epoch_rows`.
  Accumulation(const Scope& scope, std::int64_t batches, const Value& rows,
               std::int64_t epoch_rows);

  /// Replaces each gradient with its mean over the step's batches so far. A batch counts as much as
  /// the `weight` that its loss was divided by.
  void add_up(nn::Descent& descent, const Value& weight);

  /// The optimizer's `step`, held back until its last batch, with the assignments of this class.
  Update on_last_batch(Update step) const;

  /// Whether this batch ends a step.
  const Value& ends_step() const { return ends_step_; }

  /// A group's training sets it to the number of the group's samples.
  const Variable& epoch_rows() const { return epoch_rows_; }

 private:
  /// Has `variable` keep `value` until the batch that makes `ends` true.
  void carry(const Variable& variable, const Value& value, const Value& ends);

  Scope scope_;
  Variable epoch_rows_;
  Value ends_step_;
  Update carried_;
};

}  // namespace covey
