#pragma once

#include <vector>

#include "compiler/program.h"
#include "compiler/target.h"

namespace covey {

/// A piece of memory, named after the value that fills it. Kernels add more for their own use.
using Buffer = int;

/// A program in which every instruction has a kernel, and none is unused:
///  - reshapes are gone: values that show the same elements have the same buffer;
///  - `broadcast_to` is the elementwise copy;
///  - reductions take the middle one of three axes;
///  - a matrix product's second operand is transposed only if the target can read it so;
///  - a convolution in bf16 is followed by the op that rounds its result;
///  - each result has a buffer of its own, and no assignment's value is an argument.
struct LoweredProgram : Program {
  std::vector<Buffer> buffers;  ///< By value.
  /// By buffer, whether anything reads it. A kernel may leave its other outputs unwritten.
  std::vector<bool> used;
  /// By buffer, whether it is an `f32` that is kept in bf16. `compile` decides that after fusion.
  std::vector<bool> narrow;

  std::size_t element_bytes(Buffer buffer) const {
    return narrow[buffer] ? 2 : size_of(values[buffer].dtype);
  }
  const Shape& shape(ValueId value) const { return values[value].shape; }
  std::int64_t size(ValueId value) const { return values[value].shape.size(); }
};

LoweredProgram lower(const Program& program, const Target& target);

}  // namespace covey
