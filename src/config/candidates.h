#pragma once

#include "config/sweep_config.h"
#include "covey/pretrained.h"
#include "sweep/proposer.h"

namespace covey::config {

/// Opens the data and the weights that the settings name, each file once.
Candidates open_candidates(SweepConfig config, const models::Download& download = nullptr,
                           data::Edition edition = data::Edition::latest);

/// Likewise, as the config's sampler comes to them. Those that a resumed `folder` has keep their
/// places. It may be null.
Proposer open_proposer(SweepConfig config, const models::Download& download,
                       const RunFolder* folder);

}  // namespace covey::config
