#pragma once

#include "compiler/precision.h"
#include "covey/trial.h"
#include "nn/options.h"

namespace covey {

constexpr auto options_of(Of<GroupTraining>) {
  return std::tuple(Option{"epochs", &GroupTraining::epochs, kCountOrZero},
                    Option{"learning_rate", &GroupTraining::learning_rate, kNotNegative},
                    Option{"min_samples", &GroupTraining::min_samples, kCount},
                    Option{"from_common", &GroupTraining::from_common});
}

/// Those with a key are in a config's [train]. Resuming compares the model, the loss and the first
/// weights by a checksum of the graph, the epochs by a rule of their own, and `per` if there are
/// groups.
constexpr auto options_of(Of<Trial>) {
  return std::tuple_cat(
      std::tuple(
          Option{"model", &Trial::model, kNoKey | kNotCompared},
          Option{"loss", &Trial::loss, kNoKey | kNotCompared},
          Option{"optimizer", &Trial::optimizer}, Option{"batch_size", &Trial::batch_size, kCount},
          Option{"epochs", &Trial::epochs, kCount, kNotCompared},
          Option{"seed", &Trial::seed, kNoKey}, Option{"patience", &Trial::patience, kCountOrZero}),
      nn::update_options<Trial>(),
      std::tuple(Option{"metrics", &Trial::metrics, kTakesFunctions},
                 Option{"objective", &Trial::objective, kNoKey | kNotCompared},
                 Option{"settings", &Trial::settings, kNoKey | kNotCompared},
                 Option{"start_from", &Trial::start_from, kNoKey | kNotCompared},
                 Option{"freeze", &Trial::freeze, kNoKey},
                 Option{"per", &Trial::per, kOptional | kNotCompared},
                 Option{"accumulate", &Trial::accumulate, kCount, kOptional | kAddedLater},
                 Option{"average_weights", &Trial::average_weights, kZeroToBelowOne,
                        kOptional | kAddedLater},
                 Option{"mixup", &Trial::mixup, kNotNegative, kOptional | kAddedLater},
                 Option{"metric_functions", &Trial::metric_functions, kNoKey | kNotCompared},
                 Option{"lora", &Trial::lora, kNoKey | kAddedLater},
                 Option{"shards", &Trial::shards, kCount, kOptional | kAddedLater},
                 Option{"precision", &Trial::precision, kOptional | kAddedLater}));
}

}  // namespace covey
