#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/numerics_check.h"
#include "covey/custom_op.h"

namespace covey::cuda {

/// Where an array starts: so many bytes into a buffer.
struct Operand {
  Buffer buffer;
  std::size_t offset = 0;
};

/// What a function on the host sees of one trial's run.
struct HostFrame {
  ReadBuffer read;
  std::function<void(Buffer buffer, const Tensor& value)> write;
  std::span<const CustomOp> custom_ops;
};

/// Throws the error for the `element` at which a kernel has failed its trial.
using Explanation = std::function<void(const ReadBuffer& read, std::int64_t element)>;

/// One piece of a plan's work: a launch of a kernel, or else a function that the host calls for
/// each trial once all before it is done.
struct Command {
  /// The kernel's place in the plan's module, or -1.
  int kernel = -1;
  std::vector<Operand> operands = {};
  std::int64_t blocks = 0;
  int threads = 0;
  int round = 0;
  Explanation explain = nullptr;
  std::function<void(const HostFrame&)> on_host = nullptr;

  /// The layer and the op, for messages; and both apart, for profiles.
  std::string label = {};
  std::string layer = {};
  std::string ops = {};
};

}  // namespace covey::cuda
