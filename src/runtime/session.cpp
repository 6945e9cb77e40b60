#include "covey/session.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "base/quota.h"
#include "base/workers.h"
#include "runtime/runner.h"

namespace covey {

struct detail::LockedRunner {
  LockedRunner(const Graph& own_graph, const SessionOptions& options)
      : graph(own_graph),
        pool(resolve_pool(options.pool, "threads", options.threads)),
        runner(
            {graph, options.seed, {resolve_memory_limit(options.memory_limit), pool.workers()}}) {
    runner.state(pool);
  }

  Graph graph;
  Pool pool;
  std::mutex mutex;
  Runner runner;
};

Session::Session(const Graph& graph, const SessionOptions& options)
    : state_(std::make_unique<detail::LockedRunner>(graph, options)) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Graph Session::graph() const { return state_->graph; }

std::vector<Tensor> Session::run(const RunRequest& request, const std::vector<FedInput>& inputs) {
  const std::scoped_lock turn(state_->mutex);
  return state_->runner.run(request, inputs, state_->pool);
}

Tensor Session::get(const Variable& variable) {
  const std::scoped_lock turn(state_->mutex);
  return state_->runner.state(state_->pool).value_of(variable).clone();
}

void Session::set(const Variable& variable, const Tensor& value) {
  if (value.shape() != variable.shape()) {
    fail<ShapeError>("{} has shape {}, but was given {}", variable.name(), variable.shape(),
                     value.shape());
  }
  const Tensor converted = at_place(variable.name(), [&] { return value.to(variable.dtype()); });
  const std::scoped_lock turn(state_->mutex);
  Tensor memory = state_->runner.state(state_->pool).value_of(variable);
  std::copy_n(converted.bytes(), converted.byte_size(), memory.mutable_bytes());
}

}  // namespace covey
