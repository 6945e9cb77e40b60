#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/compiler.h"

namespace covey {

/// Gives the contents of a run's buffer, in host memory.
using ReadBuffer = std::function<Tensor(Buffer buffer, const TensorType& type)>;

/// What `check_numerics` does after one instruction, on any device.
class NumericsCheck {
 public:
  explicit NumericsCheck(const KernelRequest& request);

  /// Whether the instruction has no `f32` output to check.
  bool is_empty() const { return outputs_.empty(); }

  /// Throws a `DivergenceError` if an output is not finite.
  void operator()(const ReadBuffer& read) const;

 private:
  struct Watched {
    Buffer buffer;
    TensorType type;
    /// Of an input or a variable.
    std::string name;
  };

  static std::vector<Watched> watch(const LoweredProgram& program,
                                    const std::vector<ValueId>& values);
  void check(const Tensor& output, const ReadBuffer& read) const;

  std::vector<Watched> inputs_;
  std::vector<Watched> outputs_;
};

}  // namespace covey
