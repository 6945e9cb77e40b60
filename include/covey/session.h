#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "covey/device.h"
#include "covey/export.h"
#include "covey/graph.h"
#include "covey/iterator.h"
#include "covey/pool.h"
#include "covey/precision.h"
#include "covey/process_group.h"
#include "covey/waiting.h"
#include "covey/weights.h"

namespace covey {

namespace detail {
class SessionCore;
struct Instruments;
}  // namespace detail

/// Graph inputs that a session fills from an iterator, by the names of their fields.
struct Connection {
  NamedValues inputs;
  data::Iterator iterator;
};

/// They belong to one session, and owe nothing to any that was made before it.
struct SessionOptions {
  /// Decides initial weights and every random draw; by default 0.
  std::optional<std::int64_t> seed = std::nullopt;
  /// How many cores to use, if there is no `pool`; 0 means all. It never changes a result.
  int threads = 0;
  std::optional<Pool> pool = std::nullopt;
  /// In bytes, for variables and one run's values; 0 means all of the device's memory.
  std::int64_t memory_limit = 0;
  /// By default the CPU.
  std::optional<Device> device = std::nullopt;
  /// Is given each warning, on the calling thread. Without it they are dropped.
  std::function<void(const std::string& message)> on_warning = nullptr;
  /// Restored in place of initialising, so that other initial values and tables build on them.
  Weights start_from = {};
  /// As by `Session::connect`, but in time for initializers.
  std::vector<Connection> connections = {};
  /// For creating the session and for all later calls. A call's own timeout replaces this one, and
  /// its own stop token counts beside this one.
  WaitOptions wait = {};
  /// If above 0, the limit is also at most this share of the device's memory.
  double memory_share = 0;
  /// The processes to join, such as "mpi". A run that updates from a batch is then one step of them
  /// all: each feeds its own rows, and gradients are averaged over the whole batch.
  std::optional<ProcessGroup> target = std::nullopt;
  /// The parts that such a batch is cut into. The results then do not depend on the number of
  /// ranks, which feed their `own_rows`. 0 stands for one on each rank, of any size.
  std::int64_t shards = 0;
  /// By default `f32`.
  std::optional<Precision> precision = std::nullopt;
};

/// Values that a run adds to a queue as one batch, by the names of its fields.
struct Push {
  data::Queue queue;
  NamedValues values;
};

/// What a run computes. Everything in it reads the values that the variables had when it started.
struct RunRequest {
  std::vector<Value> outputs = {};
  std::vector<Update> updates = {};
  std::vector<Push> pushes = {};
};

/// A tensor for one of a graph's inputs. It is converted to the input's type as by `Tensor::to`.
struct FedInput {
  Value input;
  Tensor tensor;
};

/// Runs a graph, and owns all that changes as it does: variables, the count of random draws and
/// compiled plans. Copies are handles to the same session. Any thread may call one; calls that
/// overlap take turns, but one that waits for a batch or for room in a queue holds up no other.
///
/// A new session initialises saved variables, then local ones, then lookup tables, each after what
/// it depends on. The graph may go on growing, and what is new is initialised at the next call. A
/// variable whose initializer needs an input waits for `initialize`, or for the first run that
/// needs the variable. If the input is connected, it sees the next batch, which stays for the next
/// run; and there is a warning, since that can block.
class COVEY_API Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});

  /// Returns new tensors for the outputs, in their order. Only the inputs that the request depends
  /// on have to be fed or connected. A run that throws updates no variable, and one that gives up
  /// waiting loses no batch.
  std::vector<Tensor> run(const RunRequest& request, const std::vector<FedInput>& inputs = {},
                          const WaitOptions& wait = {}) const;

  /// From now on, a run that needs any of `inputs` and is not fed it takes a batch of `iterator`,
  /// or throws an `EndOfDataError`. That one batch fills all inputs that are connected to the
  /// iterator.
  void connect(const NamedValues& inputs, const data::Iterator& iterator) const;

  /// Initialises the variables that have no value yet, from `inputs` where they need any.
  void initialize(const std::vector<FedInput>& inputs = {}, const WaitOptions& wait = {}) const;

  /// Gives `variables` their initial values again, as for counters at the end of an epoch.
  void reset(const std::vector<Variable>& variables, const std::vector<FedInput>& inputs = {},
             const WaitOptions& wait = {}) const;

  /// A copy of a variable's current value.
  Tensor get(const Variable& variable) const;

  /// Copies `value` into a variable, converting its type.
  void set(const Variable& variable, const Tensor& value) const;

  /// Copies of all variables that are not local, optimizers' state included.
  NamedTensors weights() const;

  /// Writes `weights()` as a safetensors file, with the count of random draws: a session with the
  /// same seed that restores it whole goes on with the same bits.
  void save(const std::filesystem::path& path) const;

  /// Sets variables from `weights`, or else changes nothing and throws a `DataError` that lists
  /// every missing, unused and mis-shaped name.
  RestoreReport restore(const Weights& weights, const RestoreOptions& options = {}) const;

  Graph graph() const;
  std::int64_t seed() const;
  Pool pool() const;
  Device device() const;
  Precision precision() const;
  std::optional<ProcessGroup> target() const;
  std::int64_t memory_limit() const;

  bool operator==(const Session& other) const { return core_ == other.core_; }

  /// For Covey's own use.
  Session(std::shared_ptr<detail::SessionCore> core,
          std::shared_ptr<const detail::Instruments> instruments);
  const std::shared_ptr<detail::SessionCore>& core() const { return core_; }
  const detail::Instruments& instruments() const { return *instruments_; }

 private:
  std::shared_ptr<detail::SessionCore> core_;
  std::shared_ptr<const detail::Instruments> instruments_;
};

}  // namespace covey
