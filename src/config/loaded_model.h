#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "config/data_settings.h"
#include "config/model.h"
#include "config/networks.h"
#include "covey/trial.h"
#include "train/training_data.h"

namespace covey::config {

/// A [model] whose files have been read. It comes between reading a config and opening its data,
/// since pretrained weights decide how photos are scaled, and the data how wide the last layer is.
class LoadedModel {
 public:
  /// `table` is what `config` was read from, and gets whole paths. All three must outlive this.
  LoadedModel(const ModelConfig& config, Item& table, Networks& networks);

  /// Adds to [data] what brings photos to the size that the weights expect, unless it says that.
  /// `config`, which was read from it, gets a transformer's tokenizer.
  void complete_data(Item& data, DataConfig& config) const;

  /// Sets the trial's model, what it starts from and what it freezes. It must have its loss.
  void complete_trial(const std::shared_ptr<TrainingData>& data, Trial& trial);

  const Weights& start_from() const { return start_from_; }

  /// Of the weights that it has read, if any.
  std::optional<std::uint64_t> checksum() const { return checksum_; }

 private:
  /// What the layers go on top of, or null.
  ModelFunction base() const;

  /// An architecture's last layer, which starts as the weights have it if they have as many
  /// classes.
  ModelFunction classifier(std::int64_t classes);

  /// A transformer with its family's head.
  ModelFunction whole_transformer(const DataSizes& sizes);

  const ModelConfig& config_;
  Item& table_;
  Networks& networks_;
  std::optional<models::Pretrained> pretrained_;
  std::optional<models::Onnx> onnx_;
  Weights start_from_;
  std::optional<std::uint64_t> checksum_;
};

}  // namespace covey::config
