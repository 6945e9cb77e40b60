#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "covey/session.h"
#include "runtime/binding.h"
#include "runtime/plan_cache.h"

namespace covey {

/// What a session compiles with. Sessions may share it.
struct Environment {
  std::int64_t memory_limit;
  /// The most workers that a run will have, each of which needs scratch memory.
  int workers;
  std::shared_ptr<PlanCache> plans = std::make_shared<PlanCache>();
};

/// How the runs through one handle to a session are compiled and watched.
struct detail::Instruments {
  CompileOptions compile = {};
  std::vector<std::shared_ptr<KernelObserver>> observers = {};
};

using detail::Instruments;

/// What a session borrows for the time of one call.
struct Loan {
  Workspace& workspace;
  const Pool& pool;
  std::span<const std::shared_ptr<KernelObserver>> observers = {};
};

/// A plan tied to one session's variables. Running it allocates nothing and looks nothing up.
struct PreparedRun {
  std::shared_ptr<const Plan> plan;
  std::vector<std::byte*> slots;
  /// The slot of each of the signature's inputs, or -1 if the run does not read it.
  std::vector<int> input_slots;
  TensorTypes output_types;
  std::vector<Tensor> constants;
  std::vector<CustomOp> custom_ops;
  bool draws = false;

  std::vector<Tensor> allocate_outputs() const;
};

/// The bytes of all variables of `graph`. A `MemoryLimitError` names the largest if they are too
/// many.
double variable_bytes(const GraphState& graph, std::int64_t memory_limit);

/// Compiles a run of `graph` and returns the bytes that it needs beside the variables, after
/// checking that both together are within the limit.
double run_bytes(const GraphState& graph, const Program& program, const Environment& environment,
                 const CompileOptions& options = {});

/// The memory of each tensor, for `SessionState::run`.
std::vector<const std::byte*> memory_of(const std::vector<Tensor>& tensors);

/// A session without a workspace, a pool or a lock: it runs on what its caller lends it.
class SessionState {
 public:
  /// `weights` are shared, not copied, as the values of the variables that they name. Nothing may
  /// then be assigned to those.
  SessionState(Graph graph, std::int64_t seed, Environment environment,
               const NamedTensors& weights = {});

  const Graph& graph() const { return graph_; }

  std::int64_t seed() const { return static_cast<std::int64_t>(seed_); }
  Environment& environment() { return environment_; }

  /// The variables that have no value yet, in the order of their declaration.
  const std::vector<const Node*>& pending();

  /// The memory of a variable, which stays in place for the session's life. Throws if it has none.
  const Tensor& value_of(const Node& variable) const;

  /// Copies a tensor of the variable's type into it, unless that is its very memory.
  void assign(const Node& variable, const Tensor& value);

  /// Computes the initial values of `variables` together, and assigns all or none.
  void initialize(const std::vector<const Node*>& variables, const std::vector<FedInput>& inputs,
                  const Pool& pool);

  /// How many runs have drawn random numbers, which decides what the next one draws.
  std::uint64_t draws() const { return draws_; }
  void set_draws(std::uint64_t draws) { draws_ = draws; }

  PreparedRun prepare(const Signature& signature, const CompileOptions& options = {});

  /// `inputs` are in the signature's order, and `outputs` as `allocate_outputs` makes them.
  void run(PreparedRun& prepared, std::span<const std::byte* const> inputs,
           std::span<Tensor> outputs, const Loan& loan);

 private:
  void invoke(PreparedRun& prepared, std::span<const std::byte* const> inputs,
              std::span<Tensor> outputs, std::uint64_t draw, const Loan& loan) const;

  Graph graph_;
  std::uint64_t seed_;
  Environment environment_;
  std::map<const Node*, Tensor> values_;
  /// How many of the graph's variables have values or are in `pending_`.
  std::size_t known_ = 0;
  std::vector<const Node*> pending_;
  std::uint64_t draws_ = 0;
};

}  // namespace covey
