#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/tensor.h"

namespace covey {

class Model;

namespace detail {
struct WeightsPart;
}

struct WeightsOptions {
  /// The scope that the tensors go into: with "teacher", "out/bias" restores "teacher/out/bias".
  /// Only the variables in that scope are expected.
  std::string prefix = {};
  /// Patterns, as in `Scope`, of tensors and variables to leave out, with or without the prefix.
  std::vector<std::string> ignore = {};
  /// A scope to take the tensors from: with "mlp", "mlp/out/bias" stands for "out/bias", and those
  /// outside it are left out.
  std::string strip = {};
};

/// Tensors to restore variables from, and how their names map. It never changes, so copies may be
/// used by any number of sessions, trials and threads.
///
/// Tensors named "arr_0", "arr_1" and so on go to the layers' variables by position, in the order
/// of `Model::weights_by_position`. Others go by name, which may end as in TensorFlow, TensorLayer
/// or tensorpack: in "kernel" or "W" for "weight", for example.
class COVEY_API Weights {
 public:
  /// None.
  Weights() = default;

  /// Copies of `tensors`.
  Weights(const NamedTensors& tensors, const WeightsOptions& options = {});
  Weights(const Model& model, const WeightsOptions& options = {});

  /// Reads what `read_weights` does.
  explicit Weights(const std::filesystem::path& path, const WeightsOptions& options = {});

  /// A chain of these and then `later`, which wins where both have a variable.
  Weights then(const Weights& later) const;

  bool empty() const { return parts_.empty(); }

  /// For Covey's own use.
  using Parts = std::vector<std::shared_ptr<const detail::WeightsPart>>;
  const Parts& parts() const { return parts_; }
  static Weights of_parts(Parts parts);

 private:
  Parts parts_;
};

/// The tensors in a safetensors file or an index of shards, an npz file or a model's folder; or in
/// a TensorFlow checkpoint, given by its prefix, its index, a shard or its folder. 16-bit floats
/// become `f32`. The list in a file of TensorLayer's `save_npz` becomes "arr_0", "arr_1" and so on,
/// and its pickle is never run.
COVEY_API NamedTensors read_weights(const std::filesystem::path& path);

/// To a ".safetensors" or an ".npz" file, or with ".ckpt" to a TensorFlow checkpoint of that
/// prefix.
COVEY_API void write_weights(const std::filesystem::path& path, const NamedTensors& tensors);

struct RestoreOptions {
  /// Whether variables may be missing and tensors unused. A wrong shape is an error even so.
  bool partial = false;
};

struct RestoreReport {
  std::vector<std::string> restored;
  /// Variables that were expected and are not among the tensors.
  std::vector<std::string> missing;
  /// Tensors that no variable takes, by the names that they came with.
  std::vector<std::string> unused;
};

}  // namespace covey
