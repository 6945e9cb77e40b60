#pragma once

// Leaves the padding of sequences out of a program's work. Values of shape [batch, time, ...]
// become [count, ...], with the real steps first and as much padding after them as makes up the
// count.

#include <optional>

#include "compiler/program.h"
#include "compiler/target.h"

namespace covey {

/// The batch that a program's attention works on.
struct PaddedBatch {
  ValueId lengths;
  std::int64_t rows;
  std::int64_t steps;
};

/// That of the first attention of a batch to itself, if its lengths can be worked out beforehand.
std::optional<PaddedBatch> find_padded_batch(const Program& program);

/// A program with the same arguments, whose one result is the lengths.
Program lengths_program(const Program& program, const PaddedBatch& batch);

/// The same program for lengths that are sound, and whose sum is `count` at most. Sums over the
/// steps, such as a weight's gradient, may round otherwise; all else has the same bits.
Program pack_steps(const Program& program, const PaddedBatch& batch, std::int64_t count,
                   const Target& target);

}  // namespace covey
