#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/model.h"
#include "covey/scope.h"

namespace covey {

namespace detail {
class OnnxNetwork;
}

namespace models {

struct OnnxOptions {
  /// The name of a value or a node of the file, which then is the only output.
  std::string end_with = {};
};

/// The network in an ONNX file, as a model function. Copies are handles to the same weights, which
/// never change, and any number of threads may use them. Trials share it as they do a `Pretrained`.
class COVEY_API Onnx {
 public:
  /// A `DataError` lists all ops that the outputs need and that are not supported.
  explicit Onnx(const std::filesystem::path& path, const OnnxOptions& options = {});

  /// Builds a network that has one input, for any batch size, and gives its first output. Its
  /// weights become variables of `scope`. If the file has its channels first and `x` has them last,
  /// images are given back with their channels last too.
  Value operator()(const Scope& scope, const Value& x) const;

  /// The same for any inputs and outputs, by their names in the file.
  NamedValues operator()(const Scope& scope, const NamedValues& inputs) const;

  std::vector<std::string> inputs() const;
  const std::vector<std::string>& outputs() const { return outputs_; }

  /// The paths, within its scope, of the variables that are trained although the file may mean them
  /// as constants, such as a table of positions. Freeze those that are.
  std::vector<std::string> doubtful_weights() const;

  /// For Covey's own use.
  Onnx(std::shared_ptr<const detail::OnnxNetwork> network, const OnnxOptions& options);

 private:
  std::shared_ptr<const detail::OnnxNetwork> network_;
  std::vector<std::string> outputs_;
};

struct WriteOnnxOptions {
  /// Is told of each column whose values the file's `f32` numbers cannot hold exactly enough.
  std::function<void(const std::string&)> on_warning = nullptr;
};

/// Writes an ONNX file that gives what `model.predict` does, for any batch size. It scales and
/// normalises its input as the model does; images must have their final size.
COVEY_API void write_onnx(const std::filesystem::path& path, const Model& model,
                          const WriteOnnxOptions& options = {});

}  // namespace models
}  // namespace covey
