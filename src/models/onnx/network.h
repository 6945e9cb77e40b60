#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "data/edition.h"
#include "formats/onnx.h"
#include "models/onnx/layout.h"
#include "models/onnx/weight_roles.h"
#include "runtime/evaluator.h"

namespace covey::detail {

/// An ONNX file that has been read, for any number of threads to build from.
class OnnxNetwork {
 public:
  /// Runs of the first edition trained all arrays of floats as they were stored, and resume so.
  explicit OnnxNetwork(const std::filesystem::path& path,
                       data::Edition edition = data::Edition::latest);

  const std::string& name() const { return name_; }
  /// Its inputs lack those that are initializers too.
  const formats::OnnxFile& file() const { return file_; }
  /// Of the file itself, without any data beside it.
  std::uint32_t checksum() const { return checksum_; }
  const Evaluator& evaluator() const { return evaluator_; }

  /// The value that `name` stands for: its own, or a node's first output.
  std::string value_named(const std::string& name) const;

  /// What computes `outputs`, in order, from the inputs and from the values that `is_there`. Throws
  /// if any of it is not supported.
  using IsThere = std::function<bool(const std::string& value)>;
  std::vector<const formats::OnnxNode*> nodes_for(const std::vector<std::string>& outputs,
                                                  const IsThere& is_there = nullptr) const;
  std::vector<formats::OnnxValue> inputs_for(const std::vector<std::string>& outputs,
                                             const IsThere& is_there = nullptr) const;

  /// Of the initializers that become variables.
  const std::map<std::string, onnx::WeightRole>& roles() const { return roles_; }
  bool is_weight(const std::string& value) const { return roles_.contains(value); }

  /// The paths of those with that `role`.
  std::vector<std::string> paths_with(onnx::WeightRole role) const;

  /// Of an input or a constant. It is `i64` for any other value.
  formats::OnnxType stored_type(const std::string& value) const;

  /// For a weight, or for the output of a batch norm: its own path within a scope.
  const std::string& path_of(const std::string& value) const { return paths_.at(value); }

  /// A weight in another order of axes. Each call gives the very same tensor.
  Tensor weight_in_order(const std::string& weight, const Axes& order) const;

 private:
  void choose_paths();

  std::string name_;
  std::uint32_t checksum_ = 0;
  formats::OnnxFile file_;
  std::map<std::string, std::string> paths_;
  std::map<std::string, onnx::WeightRole> roles_;
  Evaluator evaluator_;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, Axes>, Tensor> reordered_;
};

}  // namespace covey::detail
