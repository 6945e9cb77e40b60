#pragma once

// Training data that takes part of its preprocessing from elsewhere.

#include <memory>
#include <string>
#include <vector>

#include "data/preprocessing.h"

namespace covey::data {

/// What a trial takes over from the model whose weights it starts from.
struct Inheritance {
  /// Null for nothing.
  std::shared_ptr<const Preprocessing> preprocessing = nullptr;
  /// Whether the first layer's weights come along, and whether the last layer's do.
  bool has_inputs = true;
  bool has_targets = true;

  auto operator<=>(const Inheritance&) const = default;
};

/// `train` with the earlier model's columns, scaling, vocabulary and classes, as far as both are of
/// one kind. Its warnings say what is new.
Source inheriting(const Source& train, Inheritance earlier);

/// Those of `names` that are not `known`, each in quotes.
std::vector<std::string> lacking_in(const std::vector<std::string>& known,
                                    const std::vector<std::string>& names);

}  // namespace covey::data
