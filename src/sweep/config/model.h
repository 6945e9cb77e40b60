#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "covey/trial.h"
#include "models/ready/catalogue.h"
#include "sweep/config/layers.h"
#include "sweep/config/networks.h"
#include "sweep/config/section.h"

namespace covey::config {

/// Reads [model] in two steps, since pretrained weights decide how the data is read, and the data
/// decides the width of the last layer.
class ModelReader {
 public:
  ModelReader(Item& table, Networks& networks);

  /// Adds to [data] what brings photos to the size that the weights expect, unless it says that.
  void complete_data(Item& data) const;

  /// Sets the trial's model, what it starts from and what it freezes.
  void read(const DataSizes& sizes, Trial& trial);

  const Weights& start_from() const { return start_from_; }

  /// Of the weights that it has read, if any.
  std::optional<std::uint64_t> checksum() const { return checksum_; }

 private:
  std::string optional_text(std::string_view key);

  /// What the layers go on top of, or null.
  ModelFunction base() const;

  /// An architecture's last layer, which starts as the weights have it if they have as many
  /// classes.
  ModelFunction read_classifier(std::int64_t classes);

  Section section_;
  Networks& networks_;
  std::string architecture_;
  models::Architecture kind_{};
  std::string end_with_;
  std::optional<models::Pretrained> pretrained_;
  std::optional<models::Onnx> onnx_;
  Weights start_from_;
  std::optional<std::uint64_t> checksum_;
};

}  // namespace covey::config
