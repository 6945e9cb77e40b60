#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "covey/export.h"
#include "covey/graph.h"
#include "covey/pool.h"

namespace covey {

namespace detail {
struct LockedRunner;
}

struct SessionOptions {
  /// Decides initial weights and every random draw.
  std::int64_t seed = 0;
  /// How many cores to use, if there is no `pool`; 0 means all. It never changes a result.
  int threads = 0;
  std::optional<Pool> pool = std::nullopt;
  /// In bytes, for variables and one run's values; 0 means the machine's or container's memory.
  std::int64_t memory_limit = 0;
};

/// What a run computes. Everything in it reads the values that the variables had when it started.
struct RunRequest {
  std::vector<Value> outputs = {};
  std::vector<Update> updates = {};
};

/// A tensor for one of a graph's inputs. It is converted to the input's type as by `Tensor::to`.
struct FedInput {
  Value input;
  Tensor tensor;
};

/// Runs a graph, and owns all that changes as it does: variables, the count of random draws and
/// compiled plans. Sessions share nothing but a pool, if given the same one. Any thread may call
/// one, and calls that overlap take turns. The graph may go on growing: new variables are
/// initialised at the next call.
class COVEY_API Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Returns new tensors for the outputs, in their order. Only the inputs that the request depends
  /// on have to be fed. A run that throws changes nothing.
  std::vector<Tensor> run(const RunRequest& request, const std::vector<FedInput>& inputs = {});

  /// A copy of a variable's current value.
  Tensor get(const Variable& variable);

  /// Copies `value` into a variable, converting its type.
  void set(const Variable& variable, const Tensor& value);

  Graph graph() const;

 private:
  std::unique_ptr<detail::LockedRunner> state_;
};

}  // namespace covey
