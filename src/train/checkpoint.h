#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "covey/results.h"

namespace covey {

/// All that a trial needs to go on from between two batches, to the same bits.
struct Checkpoint {
  /// In the feed, which also gives the epoch and the order of what is left of it.
  std::int64_t position = 0;
  std::int64_t steps = 0;
  std::int64_t samples = 0;
  std::uint64_t draws = 0;
  /// Whether a callback has made the epoch that it is in, or has just ended, its last.
  bool was_stopped = false;
  std::vector<Epoch> history = {};
  std::int64_t best_epoch = 0;

  /// Weights, batch-norm statistics, and the optimizer's state with its rate and its step. Those of
  /// a shared trunk are left out.
  NamedTensors variables = {};
  /// Those of the best epoch's weights that differ from `variables`.
  NamedTensors best_weights = {};
  /// What the metrics have gathered in this epoch.
  NamedTensors tallies = {};
};

/// A safetensors file, as docs/formats.md describes it. `owner` tells its trial from any other.
std::string encode_checkpoint(const Checkpoint& checkpoint, std::string_view owner);

/// Damage, and another owner, are `DataError`s. A newer format is an `ArgumentError`.
Checkpoint decode_checkpoint(std::string_view bytes, std::string_view owner);

}  // namespace covey
