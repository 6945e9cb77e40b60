#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

/// The functions are given tensors of their own, and are called on whichever threads run the graph:
/// by several at once, if several sessions or predictions are under way.
struct CustomOpOptions {
  /// For messages and saved models.
  std::string name;
  std::function<Tensor(const std::vector<Tensor>& inputs)> forward;
  /// From the gradient of the output, that of each input. What it gives for an input that is not
  /// `f32` is ignored. Without it, no gradient can be taken through the op.
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Tensor& output,
                                    const Tensor& gradient)>
      backward = nullptr;
  /// The output's shape; by default, the first input's. It is called while the graph is built, when
  /// sizes may be `kAny`, and again for the sizes of a run.
  std::function<Shape(const std::vector<Shape>& inputs)> shape = nullptr;
  DType dtype = DType::f32;
};

/// An op that calls functions of yours. It is registered nowhere: copies are handles to the same
/// op, and any graph may use it. A saved model holds its name, and is handed the op when loaded.
class COVEY_API CustomOp {
 public:
  explicit CustomOp(CustomOpOptions options);

  const std::string& name() const { return options_->name; }

  /// Adds the op to the graph of its inputs.
  Value operator()(const std::vector<Value>& inputs) const;
  Value operator()(const Value& x) const { return (*this)(std::vector{x}); }

  bool operator==(const CustomOp& other) const = default;

  /// For Covey's own use.
  const CustomOpOptions& options() const { return *options_; }

 private:
  std::shared_ptr<const CustomOpOptions> options_;
};

}  // namespace covey
