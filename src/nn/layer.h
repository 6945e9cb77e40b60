#pragma once

#include "base/names.h"
#include "covey/nn/sequence_layers.h"

namespace covey::nn {

inline constexpr Names<Activation, 9> kActivations = {{{"none", Activation::none},
                                                       {"relu", Activation::relu},
                                                       {"leaky_relu", Activation::leaky_relu},
                                                       {"elu", Activation::elu},
                                                       {"gelu", Activation::gelu},
                                                       {"silu", Activation::silu},
                                                       {"sigmoid", Activation::sigmoid},
                                                       {"tanh", Activation::tanh},
                                                       {"softplus", Activation::softplus}}};

inline constexpr Names<Padding, 2> kPaddings = {
    {{"same", Padding::same()}, {"valid", Padding::valid()}}};

inline constexpr Names<Padding1d, 3> kPaddings1d = {
    {{"same", Padding1d::same}, {"valid", Padding1d::valid}, {"causal", Padding1d::causal}}};

Value activate(const Value& x, Activation activation);

}  // namespace covey::nn
