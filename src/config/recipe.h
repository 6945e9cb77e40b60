#pragma once

// Turns a config with `model.recipe` into an ordinary one.

#include <filesystem>
#include <string>
#include <vector>

#include "config/sweep_config.h"
#include "covey/train.h"

namespace covey::config {

/// The config that "covey train TABLE --target COLUMN" stands for.
ConfigText config_for_table(TableSource table, const std::vector<std::string>& target,
                            const TrainOptions& options);

bool has_recipe(const ConfigText& config);

/// Looks at the training data, and makes `config` the recipe's, with its own keys and assignments
/// applied to that. If there is an `earlier` config, which a run that is resumed has kept, that
/// stands for the recipe, so that the run goes on as it began. Returns warnings.
std::vector<std::string> write_out_recipe(ConfigText& config,
                                          const std::filesystem::path& earlier = {});

}  // namespace covey::config
