#include "runtime/session_lease.h"

namespace covey {

Session make_session(const Graph& graph, const SessionOptions& options,
                     std::shared_ptr<Caches> caches, const NamedTensors& shared) {
  return {std::make_shared<SessionCore>(graph, options, std::move(caches), shared),
          std::make_shared<Instruments>()};
}

Instruments instruments_of(std::span<const Profiler> profilers, const Pool& pool) {
  if (profilers.empty()) return {};
  Session session(Graph(), {.pool = pool});
  for (const Profiler& profiler : profilers) session = profiler(session);
  return session.instruments();
}

std::shared_ptr<void> claim_for_training(const Session& session) {
  const std::shared_ptr<SessionCore>& core = session.core();
  if (core->is_claimed.exchange(true)) return nullptr;
  return {core.get(), [core](void*) { core->is_claimed = false; }};
}

void initialize_from(const Session& session, const std::vector<FedInput>& inputs) {
  session.core()->initialize({}, inputs, session.core()->deadline({}));
}

SessionLease::SessionLease(Session session, const Deadline& deadline)
    : session_(std::move(session)), state_(*session_.core(), deadline) {}

}  // namespace covey
