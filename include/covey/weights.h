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
class COVEY_API Weights {
 public:
  /// None.
  Weights() = default;

  /// Copies of `tensors`.
  Weights(const NamedTensors& tensors, const WeightsOptions& options = {});
  Weights(const Model& model, const WeightsOptions& options = {});

  /// Reads a safetensors or npz file, or the weights in a model's folder.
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
