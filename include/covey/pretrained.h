#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/model.h"
#include "covey/scope.h"
#include "covey/tokenizer.h"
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
  /// Is called for a name that the cache lacks, or may have only in part. Without it, the error
  /// says how to get the model.
  Download download = nullptr;
  /// If above 0, it ends in a classifier with so many outputs, which is new unless the weights have
  /// one of that size.
  std::int64_t classes = 0;
};

/// A ready architecture or a transformer with trained weights, as a model function. Copies are
/// handles to the same weights, which never change, and any number of threads may use them. Trials
/// that are given one `Pretrained` and freeze it hold its weights once, and run it once for each
/// sample.
class COVEY_API Pretrained {
 public:
  /// `source` is a file or a folder of weights, with the names of timm, torchvision, TensorLayer or
  /// Covey; a folder that transformers or PEFT has saved; or a name in the Hugging Face cache, such
  /// as "timm/resnet18.a1_in1k". A `DataError` lists all that does not fit.
  explicit Pretrained(const std::filesystem::path& source, const PretrainedOptions& options = {});

  /// Builds the network on pixels from 0 to 1, which it first normalises as its weights expect; or
  /// on the `i32` ids of its `tokenizer`, padded at the end with zeros. New variables start as
  /// those weights. A transformer without a classifier gives its pooled output.
  Value operator()(const Scope& scope, const Value& x) const;

  const std::string& architecture() const;

  /// What brings a photo to the size that the weights expect, if that is known.
  std::vector<data::Transform> transforms() const;

  /// That of a network for text, with the length that the network takes as its `max_length`.
  const text::Tokenizer& tokenizer() const;

  /// The network as it is, ready to predict on texts or photos. A classifier gives probabilities,
  /// with the names that its checkpoint has for the classes.
  Model model() const;

  /// Copies in Covey's names and layouts, to restore the bare architecture from.
  NamedTensors weights() const;

  /// For Covey's own use.
  explicit Pretrained(std::shared_ptr<const detail::PretrainedState> state);
  const detail::PretrainedState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::PretrainedState> state_;
};

struct WritePeftOptions {
  /// Is told of trained layers that the format has no place for.
  std::function<void(const std::string&)> on_warning = nullptr;
};

/// Writes the adapters of a model on one transformer into `folder`, as PEFT does, with the model's
/// head if that is the usual one. `Pretrained` reads such a folder.
COVEY_API void write_peft(const std::filesystem::path& folder, const Model& model,
                          const WritePeftOptions& options = {});

}  // namespace models
}  // namespace covey
