#pragma once

// A `Size` is a little program for a stack of numbers. An op holds such a program in its attribute
// "sizes", and the values whose axes it reads as inputs that lend only their shapes.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "covey/size.h"
#include "graph/op.h"

namespace covey {

/// Each step is two numbers: one of these, and an argument. The values are stored in models.
enum class SizeStep : std::uint8_t {
  number,
  /// Its argument is `kMaxRank` times the input's position, plus the axis.
  axis,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  minimum,
  maximum,
  less,
};

/// What a step other than `number` and `axis` gives. Throws for an overflow or a divisor of 0.
std::int64_t combine_numbers(SizeStep step, std::int64_t a, std::int64_t b);
Size combine_sizes(SizeStep step, const Size& a, const Size& b);

/// 1 if `a` is less than `b`, and otherwise 0.
inline Size is_less(const Size& a, const Size& b) { return combine_sizes(SizeStep::less, a, b); }

/// Whether its code shows that it cannot be below 0.
bool is_never_negative(const Size& size);

Size product_of(std::span<const Size> sizes);

/// Adds the steps of `size` to `code`, and to `inputs` those that it reads and that are new.
void append_size(const Size& size, std::vector<std::int64_t>& code, std::vector<Value>& inputs);

/// Calls `number(n)`, `axis(input, axis)` and `combine(step, a, b)` for the steps of `code`, and
/// returns what is left on the stack. `code` must have passed `evaluate_sizes`.
template <class T>
std::vector<T> run_size_code(std::span<const std::int64_t> code, const auto& number,
                             const auto& axis, const auto& combine) {
  std::vector<T> stack;
  for (std::size_t i = 0; i < code.size(); i += 2) {
    const auto step = static_cast<SizeStep>(code[i]);
    if (step == SizeStep::number) {
      stack.push_back(number(code[i + 1]));
    } else if (step == SizeStep::axis) {
      stack.push_back(axis(code[i + 1] / kMaxRank, static_cast<int>(code[i + 1] % kMaxRank)));
    } else {
      stack.end()[-2] = combine(step, stack.end()[-2], stack.back());
      stack.pop_back();
    }
  }
  return stack;
}

/// A number for each size in `code`, or nothing for one that is still open.
std::vector<std::optional<std::int64_t>> evaluate_sizes(std::span<const std::int64_t> code,
                                                        std::span<const TensorType> inputs);

}  // namespace covey
