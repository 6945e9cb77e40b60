#include <algorithm>
#include <functional>
#include <numeric>

#include "base/axis.h"
#include "base/fail.h"
#include "base/integers.h"
#include "graph/graph_state.h"
#include "graph/size_code.h"

namespace covey {
namespace {

constexpr std::int64_t code_of(SizeStep step) { return static_cast<std::int64_t>(step); }

/// The code may come from a damaged file.
void check_size_code(std::span<const std::int64_t> code, std::span<const TensorType> inputs) {
  std::int64_t depth = 0;
  bool is_sound = code.size() % 2 == 0;
  for (std::size_t i = 0; is_sound && i < code.size(); i += 2) {
    const std::int64_t argument = code[i + 1];
    depth += code[i] <= code_of(SizeStep::axis) ? 1 : -1;
    is_sound = code[i] >= 0 && code[i] <= code_of(SizeStep::less) && depth > 0 &&
               (code[i] != code_of(SizeStep::axis) ||
                (argument >= 0 && argument / kMaxRank < std::ssize(inputs) &&
                 argument % kMaxRank < inputs[argument / kMaxRank].shape.rank()));
  }
  if (!is_sound) fail<ShapeError>("its sizes are not well formed");
}

}  // namespace

Size::Size(const Value& x, int axis) : Size(x.shape()[axis]) {
  if (x.shape()[axis] != kAny) return;
  code_ = {code_of(SizeStep::axis), resolve_axis(axis, x.shape())};
  sources_ = {x};
}

Size::Size(std::vector<std::int64_t> code, std::vector<Value> sources)
    : code_(std::move(code)), sources_(std::move(sources)) {}

std::optional<std::int64_t> Size::known() const {
  return sources_.empty() ? std::optional(code_[1]) : std::nullopt;
}

Sizes sizes_of(const Value& x) {
  Sizes sizes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) sizes.emplace_back(x, axis);
  return sizes;
}

std::int64_t combine_numbers(SizeStep step, std::int64_t a, std::int64_t b) {
  if ((step == SizeStep::divide || step == SizeStep::remainder) && b == 0)
    fail<ShapeError>("{} is divided by 0", a);
  std::int64_t result = 0;
  bool overflows = false;
  switch (step) {
    case SizeStep::add: overflows = __builtin_add_overflow(a, b, &result); break;
    case SizeStep::subtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case SizeStep::multiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case SizeStep::divide:
      return b == -1 ? combine_numbers(SizeStep::subtract, 0, a) : divide_down(a, b);
    case SizeStep::remainder: return remainder_down(a, b);
    case SizeStep::minimum: return std::min(a, b);
    case SizeStep::maximum: return std::max(a, b);
    default: return a < b ? 1 : 0;
  }
  if (overflows) fail<ShapeError>("computing with {} and {} takes more than 64 bits", a, b);
  return result;
}

void append_size(const Size& size, std::vector<std::int64_t>& code, std::vector<Value>& inputs) {
  for (std::size_t i = 0; i < size.code().size(); i += 2) {
    std::int64_t argument = size.code()[i + 1];
    if (size.code()[i] == code_of(SizeStep::axis)) {
      const Value& source = size.sources()[argument / kMaxRank];
      const auto position = std::ranges::find(inputs, edge_of(source), edge_of) - inputs.begin();
      if (position == std::ssize(inputs)) inputs.push_back(source);
      argument = position * kMaxRank + argument % kMaxRank;
    }
    code.insert(code.end(), {size.code()[i], argument});
  }
}

Size combine_sizes(SizeStep step, const Size& a, const Size& b) {
  if (a.known() && b.known()) return combine_numbers(step, *a.known(), *b.known());
  const bool scales = step == SizeStep::multiply || step == SizeStep::divide;
  const bool shifts = step == SizeStep::add || step == SizeStep::subtract;
  if ((scales && b.known() == 1) || (shifts && b.known() == 0)) return a;
  if (step == SizeStep::multiply && (a.known() == 0 || b.known() == 0)) return 0;
  if (step == SizeStep::multiply && a.known() == 1) return b;
  if (step == SizeStep::less && b.known().value_or(1) <= 0 && is_never_negative(a)) return 0;
  if (step == SizeStep::less && a.known().value_or(0) < 0 && is_never_negative(b)) return 1;
  // A step may repeat its operands' code, so a long chain of them could fill all memory.
  constexpr std::size_t kLongestCode = 1 << 16;
  if (a.code().size() + b.code().size() > kLongestCode)
    fail<ShapeError>("a size takes too many steps to compute");
  std::vector<std::int64_t> code = a.code();
  std::vector<Value> sources = a.sources();
  append_size(b, code, sources);
  code.insert(code.end(), {code_of(step), 0});
  return {std::move(code), std::move(sources)};
}

Size operator+(const Size& a, const Size& b) { return combine_sizes(SizeStep::add, a, b); }
Size operator-(const Size& a, const Size& b) { return combine_sizes(SizeStep::subtract, a, b); }
Size operator*(const Size& a, const Size& b) { return combine_sizes(SizeStep::multiply, a, b); }
Size operator/(const Size& a, const Size& b) { return combine_sizes(SizeStep::divide, a, b); }
Size operator%(const Size& a, const Size& b) { return combine_sizes(SizeStep::remainder, a, b); }
Size minimum(const Size& a, const Size& b) { return combine_sizes(SizeStep::minimum, a, b); }
Size maximum(const Size& a, const Size& b) { return combine_sizes(SizeStep::maximum, a, b); }

bool is_never_negative(const Size& size) {
  const auto combine = [](SizeStep step, int a, int b) {
    if (step == SizeStep::maximum) return a | b;
    return step == SizeStep::less ? 1 : step == SizeStep::subtract ? 0 : a & b;
  };
  return run_size_code<int>(
             size.code(), [](std::int64_t number) { return number >= 0 ? 1 : 0; },
             [](std::int64_t, int) { return 1; }, combine)[0] != 0;
}

Size product_of(std::span<const Size> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies());
}

std::vector<std::optional<std::int64_t>> evaluate_sizes(std::span<const std::int64_t> code,
                                                        std::span<const TensorType> inputs) {
  using Number = std::optional<std::int64_t>;
  check_size_code(code, inputs);
  return run_size_code<Number>(
      code, [](std::int64_t number) { return number; },
      [&](std::int64_t input, int axis) {
        const std::int64_t size = inputs[input].shape[axis];
        return size == kAny ? std::nullopt : Number(size);
      },
      [](SizeStep step, Number a, Number b) {
        return a && b ? Number(combine_numbers(step, *a, *b)) : std::nullopt;
      });
}

}  // namespace covey
