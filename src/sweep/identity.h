#pragma once

#include <map>
#include <string>

#include "covey/fit.h"
#include "train/built_trial.h"

namespace covey {

/// All that decides a trial's weights but its number of epochs, as names and values for messages.
/// A run is resumed only if that of each trial is unchanged.
using Identity = std::map<std::string, std::string>;

/// The entry for a checksum of a trial's graph, which may change with the version of Covey.
inline constexpr std::string_view kGraphKey = "the model, its loss or its first weights";

/// The entry that only a search in rounds has.
inline constexpr std::string_view kSamplerKey = "sweep.sampler";

/// Of a search in rounds.
Identity identity_of(const Search::Space& space, const SearchOptions& options);

/// Of what concerns the sweep as a whole: its options, and the metric that it has chosen.
Identity identity_of(const FitOptions& options, const detail::Outcome& outcome);

/// It reads all samples. Paths do not count, so the data may move.
Identity identity_of(const TrainingData& data, const Pool& pool);

/// For a trial without a config. `built` is null if it could not be.
Identity identity_of(const Trial& trial, const TrialGraph* built);

}  // namespace covey
