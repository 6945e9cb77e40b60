#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/section.h"
#include "covey/nn/layers.h"

namespace covey::config {

/// What layers need to know of the data.
struct DataSizes {
  /// For `units = "outputs"`.
  std::function<std::int64_t()> outputs;
  /// The size of an embedding, which the config may have given.
  std::function<std::int64_t(std::optional<std::int64_t>)> ids;
  /// Whether there are columns beside a text. They join once the time axis has ended.
  bool has_features = false;
  /// How many ids a table's embedded columns have.
  std::int64_t categories = 0;
};

/// What goes from layer to layer beside the value.
struct Flow {
  /// That of the whole list.
  Scope root;
  const DataSizes& sizes;
  /// Of each row, while the value has a time axis that is padded.
  Value lengths = {};
  /// Of the layers so far, by their names; and the list's own "input".
  std::map<std::string, Value> outputs = {};

  /// Throws unless an earlier layer has that name.
  const Value& output_of(const std::string& name) const;
};

using LayerFunction = std::function<Value(const Scope& scope, const Value& x, Flow& flow)>;

struct Layer {
  std::string name;
  std::string origin;
  std::string type;
  LayerFunction build;

  /// Builds it in the scope of its name. Errors name its line.
  Value operator()(const Scope& outer, const Value& x, Flow& flow) const;
};

/// Gives each layer without a name one, as `Scope::unique` would. Anything malformed is left for
/// `read_layers` to report.
void name_layers(Item& layers);

std::vector<Layer> read_layers(Item& layers);

/// Reads the "type" of one layer and that type's keys. "layer_types.cpp" lists the types.
LayerFunction read_layer_of_type(Section& layer);

/// Whether a list that has been read takes zeros at the end of its input for padding, and keeps the
/// time axis.
bool masks_zero(Item& layers);

/// Builds the layers in turn.
Value build_layers(const std::vector<Layer>& list, const DataSizes& sizes, const Scope& scope,
                   Value x);

}  // namespace covey::config
