#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "covey/export.h"
#include "covey/fit.h"
#include "covey/waiting.h"

namespace covey {

namespace detail {
class JobState;
}

/// All are as in `FitOptions`.
struct JobOptions {
  std::variant<std::monostate, data::Source, double> validation = {};
  std::string metric = {};
  data::SplitMethod split = data::SplitMethod::automatic;
  std::int64_t data_seed = 0;
  bool shuffle = true;
  std::int64_t memory_limit = 0;
  std::optional<SessionCreator> session_creator = std::nullopt;
  std::optional<nn::Goal> goal = std::nullopt;
  TrialCallback on_step = nullptr;
  TrialCallback on_epoch = nullptr;
  std::optional<Device> device = std::nullopt;
  double memory_share = 0;
  std::function<void(const std::string&)> on_warning = nullptr;
};

/// One trial that is training on a pool, to the bits that `fit` would give it. Copies are handles
/// to the same job, and any thread may call them. The last handle cancels it, and waits for its
/// step.
class COVEY_API Job {
 public:
  /// Waits until it is done, has failed, or has stopped after `cancel`. Giving up does not end it.
  TrialResult wait(const WaitOptions& wait = {}) const;

  /// Has it stop within a step, and returns at once. It stays unfinished.
  void cancel() const;

  /// Whether `wait` would return at once.
  bool has_ended() const;

  /// These are as they stand now.
  TrialResult result() const;
  Progress progress() const;

  /// The model with the weights of its latest step, waiting for the first if need be. Training goes
  /// on unaffected. Once the job is done or has failed, this is `result().model()`.
  Model snapshot(const WaitOptions& wait = {}) const;

  /// For Covey's own use.
  explicit Job(std::shared_ptr<detail::JobState> state);
  const std::shared_ptr<detail::JobState>& state() const { return state_; }

 private:
  std::shared_ptr<detail::JobState> state_;
};

/// Builds and checks `trial`, throwing what is wrong with it, and starts training it. Jobs and
/// sweeps that share a pool get equal shares of its time, whenever they were started.
[[nodiscard]] COVEY_API Job start(const Pool& pool, const Trial& trial, const data::Source& train,
                                  const JobOptions& options = {});

}  // namespace covey
