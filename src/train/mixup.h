#pragma once

#include "covey/scope.h"

namespace covey {

/// Blends each sample of a batch with the next, which shuffling has made a random one.
class Mixup {
 public:
  /// Draws one share for each batch from the beta distribution with that `alpha`. A sample's own
  /// share is the larger one, so that its label stays the best guess.
  Mixup(const Scope& scope, double alpha);

  /// `inputs` with all fields blended, but for the targets and the weights.
  NamedValues blended(NamedValues inputs) const;

  /// `inputs` with the targets and the weights of the samples that were blended in.
  static NamedValues partners(NamedValues inputs);

  Value blend(const Value& own, const Value& other) const;

 private:
  Value share_;
};

}  // namespace covey
