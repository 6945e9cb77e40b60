#pragma once

// Ways to look into a run, none of which changes a bit of any result. `check_numerics` and a
// `Profiler` return another handle to the same session, and only affect runs through that handle.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/session.h"

namespace covey {

/// `x`, whose contents are handed to `function` in each run that uses the result, on the thread
/// that computes it. A `Model` that is made of the graph leaves this out.
COVEY_API Value watch(const Value& x, std::function<void(const Tensor&)> function);

/// `watch` that prints `name`, the shape and the first elements to the standard error.
COVEY_API Value show(const Value& x, const std::string& name = "value");

/// Runs op by op, and throws a `DivergenceError` that names the first to yield NaN or infinity.
/// An infinity that comes from a constant, as in a mask, is let through.
COVEY_API Session check_numerics(const Session& session);

struct ProfilerOptions {
  /// Whether ops are timed as they really run, fused into kernels, or each alone.
  bool fuse = true;
  /// The trace keeps this many of the first calls. The table counts all.
  std::int64_t trace_limit = 100'000;
};

struct OpTime {
  /// Its path, with " (gradient)" after it for the backward pass.
  std::string layer;
  /// One, or several as in "matmul+add+relu".
  std::string ops;
  std::int64_t calls = 0;
  double seconds = 0;
};

/// Times the ops of all sessions that are passed through it. Copies are handles to the same record,
/// and any thread may call them.
class COVEY_API Profiler {
 public:
  explicit Profiler(const ProfilerOptions& options = {});

  Session operator()(const Session& session) const;

  /// The slowest first.
  std::vector<OpTime> times() const;

  /// `times()` for a terminal.
  std::string table() const;

  /// Writes a trace that Perfetto and chrome://tracing open, with a row for each thread.
  void save_trace(const std::filesystem::path& path) const;

  /// Forgets all calls so far, such as those of a warm-up.
  void reset() const;

 private:
  class Record;

  std::shared_ptr<Record> record_;
};

}  // namespace covey
