#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "covey/session.h"
#include "runtime/binding.h"
#include "runtime/caches.h"

namespace covey {

/// What a session compiles with. Sessions may share it.
struct Environment {
  std::int64_t memory_limit;
  /// The most workers that a run will have, each of which needs scratch memory.
  int workers;
  std::shared_ptr<const Backend> backend = backend_of(Device::cpu());
  std::shared_ptr<Caches> caches = std::make_shared<Caches>();
  Precision precision = Precision::f32;

  Environment with(Precision other) const {
    Environment copy = *this;
    copy.precision = other;
    return copy;
  }

  std::shared_ptr<const Plan> plan_for(const Program& program,
                                       const CompileOptions& options = {}) const {
    return caches->plans.plan_for(*backend, program, options);
  }
};

/// How the runs through one handle to a session are compiled and watched.
struct detail::Instruments {
  CompileOptions compile = {};
  std::vector<std::shared_ptr<KernelObserver>> observers = {};
};

using detail::Instruments;

/// What a session borrows for the time of one call.
struct RunResources {
  Stream& stream;
  const Pool& pool;
  std::span<const std::shared_ptr<KernelObserver>> observers = {};
  /// As in `Work`.
  const std::function<void(std::size_t)>* on_progress = nullptr;
};

/// A plan tied to one session's variables. Running it allocates nothing and looks nothing up.
struct PreparedRun {
  std::shared_ptr<const Plan> plan;
  std::vector<std::byte*> slots;
  /// The slot of each of the signature's inputs, or -1 if the run does not read it.
  std::vector<int> input_slots;
  TensorTypes output_types;
  /// On the session's device.
  std::vector<std::shared_ptr<const Tensor>> constants;
  std::vector<CustomOp> custom_ops;
  bool draws = false;

  /// Where `SessionState::run` has the inputs that are in host memory.
  std::vector<const std::byte*> host_inputs = {};

  std::vector<Tensor> allocate_outputs(const Device& device = {}) const;
};

/// The bytes of all variables of `graph`. A `MemoryLimitError` names the largest if they are too
/// many.
double variable_bytes(const GraphState& graph, std::int64_t memory_limit);

/// Compiles a run of `graph` and returns the bytes that it needs beside the variables, after
/// checking that both together are within the limit.
double run_bytes(const GraphState& graph, const Binding& binding, const Environment& environment,
                 const CompileOptions& options = {});

/// A session without a stream, a pool or a lock: it runs on what its caller lends it.
class SessionState {
 public:
  /// `weights` are shared, not copied, as the values of the variables that they name. No run may
  /// then assign to those, and `assign` leaves them as they are.
  SessionState(Graph graph, std::int64_t seed, Environment environment,
               const NamedTensors& weights = {});

  const Graph& graph() const { return graph_; }

  std::int64_t seed() const { return static_cast<std::int64_t>(seed_); }
  Environment& environment() { return environment_; }
  const Environment& environment() const { return environment_; }
  Device device() const { return environment_.backend->device(); }

  /// The variables that have no value yet, in the order of their declaration.
  const std::vector<const Node*>& pending();

  /// The memory of a variable, which stays in place for the session's life. Throws if it has none.
  const Tensor& value_of(const Node& variable) const;

  bool has_value(const Node& variable) const { return values_.contains(&variable); }

  /// Its value in host memory: on the CPU its very memory, and from a GPU a copy.
  Tensor read(const Node& variable) const;

  /// Its value in host memory of the caller's own.
  Tensor copy_of(const Node& variable) const;

  /// Copies a tensor of the variable's type into it.
  void assign(const Node& variable, const Tensor& value);

  /// Computes the initial values of `variables` together, and assigns all or none.
  void initialize(const std::vector<const Node*>& variables, const std::vector<FedInput>& inputs,
                  const Pool& pool);

  /// How many runs have drawn random numbers, which decides what the next one draws.
  std::uint64_t draws() const { return draws_; }
  void set_draws(std::uint64_t draws) { draws_ = draws; }

  PreparedRun prepare(const Signature& signature, const CompileOptions& options = {});

  /// `inputs` are in the signature's order, and `outputs` as `allocate_outputs` makes them.
  void run(PreparedRun& prepared, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const RunResources& resources);

  /// For a caller that gives a stream the work itself: this session's part in it, and afterwards
  /// how many steps it has completed.
  Invocation invocation(PreparedRun& prepared, std::span<Tensor> outputs) const;
  void count_steps(const PreparedRun& prepared, int steps) { draws_ += prepared.draws ? steps : 0; }

 private:
  struct SharedWeight {
    Tensor original;
    std::shared_ptr<const Tensor> on_device;
  };

  void invoke(PreparedRun& prepared, std::span<const Tensor> inputs, std::span<Tensor> outputs,
              std::uint64_t draw, const RunResources& resources) const;

  Graph graph_;
  std::uint64_t seed_;
  Environment environment_;
  std::map<const Node*, Tensor> values_;
  std::map<const Node*, SharedWeight> shared_;
  /// How many of the graph's variables have values or are in `pending_`.
  std::size_t known_ = 0;
  std::vector<const Node*> pending_;
  std::uint64_t draws_ = 0;
};

}  // namespace covey
