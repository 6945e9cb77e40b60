#pragma once

#include <string>
#include <vector>

#include "covey/progress.h"
#include "covey/results.h"
#include "sweep/communicator.h"

namespace covey {

struct TrialUpdate {
  /// It lacks the settings. Another process's also lacks `trained`.
  TrialResult result;
  std::int64_t samples = 0;
  /// Whether it is no longer training, so that its model is saved.
  bool is_at_rest = false;
  /// Whether its common model is done, and some of its groups are still to be trained.
  bool awaits_groups = false;
  /// What the other ranks need of it, where there is no run folder to read that from.
  std::string checkpoint = {};
  std::string model = {};
};

/// What one process of a sweep tells the others, many times a second.
struct RankStatus {
  /// These are since its last one.
  std::vector<TrialUpdate> updates = {};
  std::vector<std::string> warnings = {};

  std::vector<TrialProgress> running = {};
  /// That it has trained on since it started.
  std::int64_t samples = 0;
  bool is_idle = true;
  bool was_stopped = false;
  bool timed_out = false;
};

/// Those of all ranks as one.
RankStatus gather(Communicator& communicator, RankStatus own);

}  // namespace covey
