#pragma once

#include <filesystem>

#include "covey/model.h"
#include "formats/base_files.h"
#include "models/model_graph.h"

namespace covey {

/// Whether `Model::save` has written into `folder`.
bool holds_model(const std::filesystem::path& folder);

/// With the custom ops of `model`, for reading one like it.
LoadOptions load_options_for(const ModelGraph& model);

/// Where the models of a run keep the frozen weights and the tokenizer that they have in common.
struct SharedBase {
  /// From a model's own folder.
  std::filesystem::path way;
  std::shared_ptr<formats::BaseFiles> files = std::make_shared<formats::BaseFiles>();
};

/// `Model::save` into a folder that is there, unless that would change nothing. One model that has
/// a transformer or adapters leaves its frozen weights to the `base`.
void update_model(const std::filesystem::path& folder, const Model& model, const SharedBase& base);

/// `Model::load`. Models that are read with the same `files` share the memory of their base.
Model load_model(const std::filesystem::path& folder, const LoadOptions& options,
                 formats::BaseFiles& files);

}  // namespace covey
