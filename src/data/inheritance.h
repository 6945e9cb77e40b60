#pragma once

// Training data that takes part of its preparation from elsewhere.

#include <memory>

#include "data/preparation.h"

namespace covey::data {

/// What a trial takes over from the model whose weights it starts from.
struct Inheritance {
  /// Null for nothing.
  std::shared_ptr<const Preparation> preparation = nullptr;
  /// Whether the first layer's weights come along, and whether the last layer's do.
  bool has_inputs = true;
  bool has_targets = true;

  auto operator<=>(const Inheritance&) const = default;
};

/// `train` with the earlier model's columns, scaling, vocabulary and classes, as far as both are of
/// one kind. Its warnings say what is new.
Source inheriting(const Source& train, const Inheritance& earlier);

/// The training part of a split, with the classes of the `whole` table even if it lacks some.
Source with_all_classes(const Source& train, const Source& whole);

}  // namespace covey::data
