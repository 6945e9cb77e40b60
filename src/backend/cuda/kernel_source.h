#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/numerics_check.h"
#include "base/axis.h"

namespace covey::cuda {

inline constexpr std::int64_t kWarp = 32;

/// What a block has, unless its work needs fewer.
inline constexpr int kBlockThreads = 256;

/// Where an array starts: so many bytes into a buffer.
struct Operand {
  Buffer buffer;
  std::size_t offset = 0;
};

/// Elements in a buffer, as a kernel is to see them.
struct ArrayView {
  Operand place;
  /// Their type, as the kernel spells it.
  std::string_view element;
  std::int64_t size;

  static ArrayView of(Buffer buffer, const TensorType& type);
};

/// Throws the error for the `element` at which a kernel has failed its trial.
using Explanation = std::function<void(const ReadBuffer& read, std::int64_t element)>;

/// What one block of a kernel does, as text on top of the functions in device/. Within it, `trial`
/// is the `Trial` and `block` the block's number. It may be given more threads than it asks for, up
/// to `kBlockThreads`; `kThreads` says how many. It names no buffer, so that kernels which do the
/// same share one text.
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

  const std::string& body() const { return body_; }
  const std::vector<Operand>& operands() const { return operands_; }
  std::int64_t largest_array() const { return largest_array_; }
  std::int64_t blocks() const { return blocks_; }
  int threads() const { return threads_; }

  /// The type of `shared`, which is in shared memory, if the text uses that.
  std::string shared_type;
  /// Roughly the instructions that one trial takes.
  double cost = 0;
  /// A kernel that can fail its trial has one, unless it is the last.
  Explanation explain = nullptr;

 private:
  std::string body_;
  std::vector<Operand> operands_;
  std::int64_t largest_array_ = 0;
  std::int64_t blocks_ = 0;
  int threads_ = 0;
  int names_ = 0;
};

/// An expression for the offset, under `strides`, of the element that has the row-major `index` in
/// `shape`.
std::string offset_expression(std::string_view index, const Shape& shape, const Strides& strides);

}  // namespace covey::cuda
