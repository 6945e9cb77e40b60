#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

/// A whole number that may follow from sizes which are open until a run, such as twice the length
/// of a batch's texts. It goes wherever a size or a number does. A plain value.
class COVEY_API Size {
 public:
  template <std::integral T>
  Size(T number) : code_{0, static_cast<std::int64_t>(number)} {}

  /// The size of one of `x`'s axes.
  Size(const Value& x, int axis);

  /// The number, unless it is open.
  std::optional<std::int64_t> known() const;

  /// For Covey's own use.
  Size(std::vector<std::int64_t> code, std::vector<Value> sources);
  const std::vector<std::int64_t>& code() const { return code_; }
  const std::vector<Value>& sources() const { return sources_; }

 private:
  std::vector<std::int64_t> code_;
  std::vector<Value> sources_;
};

using Sizes = std::vector<Size>;

/// Those of all of `x`'s axes.
COVEY_API Sizes sizes_of(const Value& x);

/// Division rounds down, and a remainder has the divisor's sign, as in Python.
COVEY_API Size operator+(const Size& a, const Size& b);
COVEY_API Size operator-(const Size& a, const Size& b);
COVEY_API Size operator*(const Size& a, const Size& b);
COVEY_API Size operator/(const Size& a, const Size& b);
COVEY_API Size operator%(const Size& a, const Size& b);
COVEY_API Size minimum(const Size& a, const Size& b);
COVEY_API Size maximum(const Size& a, const Size& b);

}  // namespace covey
