#pragma once

// Halving decides from the trials' histories alone. So it decides alike on every process, and again
// after a resume, whichever trials were faster.

#include <cstdint>
#include <optional>
#include <vector>

#include "covey/fit.h"
#include "sweep/observation.h"

namespace covey {

/// The epochs after which it decides: those below `most_epochs`.
std::vector<std::int64_t> rungs_of(const std::optional<Halving>& halving, std::int64_t most_epochs);

/// Which of the groups `contenders`, in their order, go on after `epoch`, and which are pruned. One
/// that is done by then is neither. A group counts by the mean of its trials' best scores until
/// then, and is out if one of them has failed. `epochs` has each trial's, which break ties; unless
/// `joins_ties`, by which those with equal scores count as one.
struct Verdict {
  std::vector<std::size_t> going_on;
  std::vector<std::size_t> pruned;
};
Verdict judge(const detail::Outcome& outcome, const std::vector<std::int64_t>& epochs,
              const std::vector<std::size_t>& contenders, std::int64_t epoch,
              const Halving& halving, bool joins_ties = false);

/// How a group that is over has done, by the mean of its trials' best scores until the epoch that
/// it has `reached`.
Observation observe(const detail::Outcome& outcome, std::size_t group, std::int64_t reached);

}  // namespace covey
