#pragma once

#include <vector>

#include "covey/results.h"

namespace covey {

/// The indices of those that the winner is made of, with the best setting's first.
std::vector<std::size_t> winning_trials(const Results& results);

/// The average of some of those, or their mix.
Model model_of(const Results& results, const std::vector<std::size_t>& trials);

/// Whether the winner has been trained again, to the end.
bool refits_are_done(const detail::Outcome& outcome);

}  // namespace covey
