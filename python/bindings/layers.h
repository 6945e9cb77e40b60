#pragma once

#include "conversions.h"

namespace covey::python {

using ActivationLike = std::optional<Named<Activation>>;

inline Activation to_activation(const ActivationLike& activation) {
  return activation ? to_enum(*activation) : Activation::none;
}

template <class Options>
Options with_weights(Options options, const ActivationLike& activation, const nn::Bias& bias,
                     const std::optional<Value>& weight, const Initializer& weight_initializer,
                     const Initializer& bias_initializer) {
  options.activation = to_activation(activation);
  options.bias = bias;
  options.weight = weight.value_or(Value());
  if (weight_initializer) options.weight_initializer = weight_initializer;
  if (bias_initializer) options.bias_initializer = bias_initializer;
  return options;
}

void bind_sequence_layers(nb::module_& nn);

}  // namespace covey::python
