#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/scope.h"
#include "covey/transforms.h"

namespace covey {

namespace detail {
struct PretrainedState;
}

namespace models {

/// Puts the model of this name into the Hugging Face cache.
using Download = std::function<void(const std::string& name)>;

struct PretrainedOptions {
  /// Such as "resnet18"; by default the one that the weights fit.
  std::string architecture = {};
  /// As in `ArchitectureOptions`. The weights after that layer are neither needed nor kept.
  std::string end_with = {};
  /// Is called for a name that the cache lacks. Without it, the error says how to get the model.
  Download download = nullptr;
};

/// A ready architecture with trained weights, as a model function. Copies are handles to the same
/// weights, which never change, and any number of threads may use them. Trials that are given one
/// `Pretrained` and freeze it hold its weights once, and run it once for each sample.
class COVEY_API Pretrained {
 public:
  /// `source` is a file or a folder of weights, with the names of timm, torchvision, TensorLayer or
  /// Covey; or a name in the Hugging Face cache, such as "timm/resnet18.a1_in1k". A `DataError`
  /// lists all that does not fit.
  explicit Pretrained(const std::filesystem::path& source, const PretrainedOptions& options = {});

  /// Builds the network on pixels from 0 to 1, which it first normalises as its weights expect. New
  /// variables start as those weights.
  Value operator()(const Scope& scope, const Value& x) const;

  const std::string& architecture() const;

  /// What brings a photo to the size that the weights expect, if that is known.
  std::vector<data::Transform> transforms() const;

  /// Copies in Covey's names and layouts, to restore the bare architecture from.
  NamedTensors weights() const;

  /// For Covey's own use.
  explicit Pretrained(std::shared_ptr<const detail::PretrainedState> state);
  const detail::PretrainedState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::PretrainedState> state_;
};

}  // namespace models
}  // namespace covey
