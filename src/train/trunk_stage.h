#pragma once

#include <memory>
#include <vector>

#include "data/feed.h"
#include "train/built_trial.h"

namespace covey {

struct FeedLayout {
  std::unique_ptr<data::Stage> stage;
  /// For each trial, the feed's column of each input of its steps.
  std::vector<std::vector<std::size_t>> columns;
};

/// What computes the features of `trials`, which have the same data: each once for all of them.
FeedLayout lay_out_feed(const std::vector<const BuiltTrial*>& trials);

}  // namespace covey
