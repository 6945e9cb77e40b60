#pragma once

#include <cstdint>
#include <vector>

#include "runtime/session_shards.h"
#include "runtime/session_state.h"

namespace covey {

/// A session's state with a stream of its own and the runs that it prepared lately. For one
/// thread at a time.
class Runner {
 public:
  /// `shards` may be null.
  explicit Runner(SessionState state, std::unique_ptr<SessionShards> shards = nullptr)
      : state_(std::move(state)), shards_(std::move(shards)) {}

  SessionState& state() { return state_; }

  /// The request's outputs, and after them the values to push.
  std::vector<Tensor> run(const RunRequest& request, const std::vector<FedInput>& inputs,
                          const Pool& pool, const Instruments& instruments = {},
                          const Deadline& deadline = {});

  /// Says that weights have been set other than by a run.
  void note_new_weights() {
    if (shards_) shards_->doubt_weights();
  }

 private:
  static constexpr std::size_t kRememberedRuns = 64;

  SessionState state_;
  std::unique_ptr<SessionShards> shards_;
  /// Made at the first run.
  std::unique_ptr<Stream> stream_;
  Recent<std::vector<std::int64_t>, PreparedRun> prepared_{kRememberedRuns};
};

}  // namespace covey
