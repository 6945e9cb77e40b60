#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cuda/command.h"
#include "base/axis.h"

namespace covey::cuda {

/// Elements in a buffer, as a kernel is to see them.
struct ArrayView {
  Operand place;
  /// Their type, as the kernel spells it.
  std::string_view element;
  std::int64_t size;

  static ArrayView of(Buffer buffer, const TensorType& type);
};

/// The text of one kernel while it is written, on top of the functions in device/. Within it,
/// `trial` is the `Trial`. It names no buffer, so that kernels which do the same share one text.
class KernelSource {
 public:
  /// Adds a line.
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body_ += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  /// An expression for an `Array`; and a constant with that value.
  std::string array(const ArrayView& view);
  void declare(std::string_view name, const ArrayView& view) {
    add("const auto {} = {};", name, array(view));
  }

  /// A name that is new in this kernel.
  std::string fresh_name() { return fmt::format("v{}", names_++); }

  /// The grid, for one trial.
  void use_blocks(std::int64_t blocks, int threads);
  void use_threads(std::int64_t count);

  /// Roughly the instructions that one trial takes.
  double cost = 0;
  Explanation explain = nullptr;

 private:
  friend class ModuleSource;

  std::string body_;
  std::vector<Operand> operands_;
  std::int64_t largest_array_ = 0;
  std::int64_t blocks_ = 0;
  int threads_ = 0;
  int names_ = 0;
};

/// The distinct kernels of a plan.
class ModuleSource {
 public:
  /// The command that launches `kernel`, without its labels.
  Command add(const KernelSource& kernel);

  int kernel_count() const { return static_cast<int>(numbers_.size()); }
  static std::string name_of(int kernel) { return fmt::format("kernel_{}", kernel); }

  /// All that NVRTC is to compile.
  std::string text() const;

 private:
  std::map<std::string, int> numbers_;
  std::string kernels_;
  std::int64_t largest_array_ = 0;
};

/// An expression for the offset, under `strides`, of the element that has the row-major `index` in
/// `shape`.
std::string offset_expression(std::string_view index, const Shape& shape, const Strides& strides);

}  // namespace covey::cuda
