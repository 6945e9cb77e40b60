#pragma once

#include <vector>

#include "covey/fit.h"
#include "sweep/config/space.h"

namespace covey::config {

/// The keys of [sweep] that concern the trials together.
struct Strategy {
  /// A table of the swept keys for each setting.
  std::vector<Item> settings;
  /// Its halving, repeats, folds, limits and checkpoints.
  FitOptions options;
  std::vector<std::string> notes;
};

/// Takes them out of `root`, so that what is left describes one trial.
Strategy take_strategy(Item& root, const Space& space);

}  // namespace covey::config
