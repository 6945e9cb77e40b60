#include "base/bounds.h"

#include <cmath>

#include "base/fail.h"

namespace covey {
namespace {

std::string expectation(const Bounds& bounds, double value) {
  const std::string low =
      fmt::format("{} {}", bounds.low_allowed ? "at least" : "above", bounds.low);
  const std::string high =
      fmt::format("{} {}", bounds.high_allowed ? "at most" : "below", bounds.high);
  if (!std::isfinite(value)) return "a finite number";
  if (bounds.high <= 1) return fmt::format("{} and {}", low, high);
  return value <= bounds.low ? low : high;
}

}  // namespace

bool Bounds::holds(double value) const {
  return std::isfinite(value) && (low_allowed ? value >= low : value > low) &&
         (high_allowed ? value <= high : value < high);
}

void Bounds::check(std::string_view option, double value) const {
  if (!holds(value))
    fail<ArgumentError>("{} is {}, but must be {}", option, value, expectation(*this, value));
}

void Bounds::check(std::string_view option, std::int64_t value) const {
  check(option, static_cast<double>(value));
}

}  // namespace covey
