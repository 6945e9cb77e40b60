#pragma once

#include <vector>

#include "config/space.h"
#include "covey/fit.h"

namespace covey::config {

/// The keys of [sweep] that concern the trials together.
struct Strategy {
  /// A table of the swept keys for each setting, as the random sampler has them.
  std::vector<Item> settings;
  /// Its metric, halving, repeats, folds, limits and checkpoints.
  FitOptions options;
  std::vector<std::string> notes;
  SearchOptions search;
};

/// Takes them out of `root`, so that what is left describes one trial.
Strategy take_strategy(Item& root, const Space& space);

}  // namespace covey::config
