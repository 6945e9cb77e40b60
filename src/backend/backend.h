#pragma once

#include <cstdint>
#include <memory>

#include "backend/plan.h"
#include "compiler/compiler.h"
#include "covey/device.h"
#include "covey/precision.h"

namespace covey {

/// What compiles and runs programs on one device. Any thread may call it.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Where its plans' arguments must be.
  virtual Device device() const = 0;

  /// For a fused op: whether programs may have it, rather than its decomposition.
  virtual bool has_kernel(Op op) const = 0;

  /// Throws unless it can compute in `precision`. Returns a note for the user, if it has one.
  virtual std::string require(Precision precision) const = 0;

  virtual std::shared_ptr<const Plan> compile(const Program& program,
                                              const CompileOptions& options) const = 0;
  virtual std::unique_ptr<Stream> stream() const = 0;

  /// All of the device's memory, and how much of it a sweep's trials take unless told otherwise.
  virtual std::int64_t memory_bytes() const = 0;
  virtual std::int64_t spare_bytes() const = 0;

  /// Whether it runs the trials of one `Work` all at once, each with a workspace of its own.
  /// Otherwise trials are best spread over the pool's workers.
  virtual bool stacks_trials() const = 0;

  /// A size of batch at which it is fast, and at which a row's bits do not depend on the other
  /// rows or on its place among them.
  virtual std::int64_t independent_rows() const = 0;
};

std::shared_ptr<const Backend> backend_of(const Device& device);

/// The bytes that a session or a trial may take: the lesser of `limit` and a `share` of the
/// device's memory, where 0 stands for one that is not given.
std::int64_t resolve_memory_limit(const Backend& backend, std::int64_t limit, double share);

}  // namespace covey
