#pragma once

// Most files do not say which of their arrays were trained. That is then told from how they are
// used.

#include <cstdint>
#include <map>
#include <string>

#include "formats/onnx.h"

namespace covey::onnx {

enum class WeightRole : std::uint8_t {
  trained,
  /// Trained too, though it might have been a constant, such as a table of positions.
  doubtful,
  /// A variable that training leaves alone, such as a mask or the inputs' mean.
  fixed,
};

/// For the initializers that become variables: the arrays of finite floats.
std::map<std::string, WeightRole> find_weight_roles(const formats::OnnxFile& file);

/// Exporters store equal arrays once, which joins the scales and biases of all layers that still
/// have their first ones and zeros. This gives each layer its own again.
void untie_untrained_weights(formats::OnnxFile& file);

}  // namespace covey::onnx
