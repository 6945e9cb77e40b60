#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <vector>

#include "base/fair_mutex.h"
#include "runtime/connections.h"
#include "runtime/initialization.h"
#include "runtime/runner.h"
#include "runtime/weights.h"

namespace covey {
namespace detail {

/// What the handles to one session share. Any thread may call it. Waiting for batches and for room
/// in queues is done without its lock, so that one thread can fill the queue that another waits on.
class SessionCore {
 public:
  /// The state, for as long as this lives, and with new variables initialised where that needs no
  /// input.
  class Access {
   public:
    Access(SessionCore& core, const Deadline& deadline);
    explicit Access(SessionCore& core) : Access(core, core.deadline({})) {}
    SessionState* operator->() const { return &state_; }
    SessionState& operator*() const { return state_; }

   private:
    FairLock lock_;
    SessionState& state_;
  };

  /// `shared` are weights as `SessionState` takes them.
  SessionCore(const Graph& graph, const SessionOptions& options, std::shared_ptr<Caches> caches,
              const NamedTensors& shared = {});

  const Graph& graph() const { return graph_; }
  const Pool& pool() const { return pool_; }
  const Backend& backend() const { return *backend_; }
  Device device() const { return backend_->device(); }
  Precision precision() const { return precision_; }
  std::int64_t seed() const { return seed_; }
  std::int64_t memory_limit() const { return memory_limit_; }
  const std::optional<ProcessGroup>& target() const { return target_; }
  Connections& connections() { return connections_; }

  Deadline deadline(const WaitOptions& wait) const { return Deadline(wait, wait_); }

  /// As far as `inputs` and the connections allow.
  void initialize(const Initialization::Extent& extent, const std::vector<FedInput>& inputs,
                  const Deadline& deadline);

  std::vector<Tensor> run(const RunRequest& request, const std::vector<FedInput>& inputs,
                          const Deadline& deadline, const Instruments& instruments);

  void set(const Node& variable, const Tensor& value);
  RestoreReport restore(const Weights& weights, const RestoreOptions& options);

  /// Whether a trial is reusing it.
  std::atomic<bool> is_claimed = false;

 private:
  void initialize_for(const RunRequest& request, const std::vector<FedInput>& inputs,
                      const Deadline& deadline);

  const Graph graph_;
  const Pool pool_;
  const std::shared_ptr<const Backend> backend_;
  const Precision precision_;
  const std::int64_t seed_;
  const std::int64_t memory_limit_;
  const std::function<void(const std::string&)> on_warning_;
  const WaitOptions wait_;
  const std::optional<ProcessGroup> target_;
  Connections connections_;

  /// Guards the rest.
  FairMutex fair_mutex_{"the session"};
  Runner runner_;
  /// Variables with an input that they have been warned of.
  std::set<std::pair<const Node*, const Node*>> warned_;
};

}  // namespace detail

using detail::SessionCore;

}  // namespace covey
