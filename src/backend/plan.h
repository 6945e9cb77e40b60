#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "backend/program.h"
#include "covey/custom_op.h"
#include "covey/pool.h"

namespace covey {

/// Memory for the intermediate values of one run at a time. Nothing in it outlasts a run, so any
/// plan may use any workspace.
class Workspace {
 public:
  /// At least `bytes` bytes. Allocates only to grow.
  std::byte* reserve(std::size_t bytes);

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

/// Is told of each kernel of a run, on the thread that runs it.
class KernelObserver {
 public:
  using Time = std::chrono::steady_clock::time_point;

  virtual ~KernelObserver() = default;

  /// `ops` are those that it fuses, as in "matmul+add+relu".
  virtual void on_kernel(std::string_view layer, std::string_view ops, Time start, Time end) = 0;
};

/// All that differs from one run of a plan to the next.
struct Invocation {
  /// The memory of the program's arguments, then of its results. Only results and the arguments
  /// that are assigned to are written.
  std::span<std::byte* const> slots;
  std::uint64_t seed;
  /// Which of a seed's draws to make.
  std::uint64_t draw;
  Workspace& workspace;
  const Pool& pool;
  std::span<const CustomOp> custom_ops;
  std::span<const std::shared_ptr<KernelObserver>> observers;
};

/// A compiled program. It never changes, and any number of threads may run it at once.
class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  virtual std::size_t workspace_bytes(int workers) const = 0;

  /// Gives the same bits whatever the pool. If it throws, no argument has changed.
  virtual void run(const Invocation& invocation) const = 0;
};

/// None of these changes a result.
struct CompileOptions {
  bool fuse = true;
  bool reuse_buffers = true;
  /// Whether to run op by op, and throw a `DivergenceError` at the first result that is not finite.
  bool check_numerics = false;

  std::int64_t key() const {
    return (fuse ? 1 : 0) + (reuse_buffers ? 2 : 0) + (check_numerics ? 4 : 0);
  }
};

std::shared_ptr<const Plan> compile_for_cpu(const Program& program, const CompileOptions& options);

}  // namespace covey
