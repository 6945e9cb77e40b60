#pragma once

#include "config/sweep_config.h"
#include "covey/pretrained.h"
#include "sweep/trial_list.h"

namespace covey::config {

/// Opens the data and the weights that the settings name, each file once.
Candidates open_candidates(SweepConfig config, const models::Download& download = nullptr,
                           data::Edition edition = data::Edition::latest);

}  // namespace covey::config
