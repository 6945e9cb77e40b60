#include "base/score_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/wording.h"

namespace covey {
namespace {

/// The power of ten of the first digit, once a finite `number` is rounded to `digits` digits.
int leading_place(double number, int digits) {
  const std::string text = fmt::format("{:.{}e}", number, digits - 1);
  return std::stoi(text.substr(text.find('e') + 1));
}

/// Rounded to a multiple of ten to the power `place`.
std::string text_to_place(double number, int place, bool has_exponent) {
  const double unit = std::pow(10.0, place);
  // Adding zero turns -0 into 0.
  const double rounded = std::round(number / unit) * unit + 0.0;
  if (!has_exponent) return fmt::format("{:.{}f}", rounded, std::max(-place, 0));
  if (rounded == 0 || std::isinf(rounded)) return fmt::format("{}", rounded);
  constexpr int kExactDigits = 12;
  return fmt::format("{:.{}e}", rounded, leading_place(rounded, kExactDigits) - place);
}

}  // namespace

std::pair<std::string, std::string> format_spread(double mean, double deviation) {
  // Scores come from 32-bit floats, whose digits end about here.
  constexpr double kNegligible = 1e-6;
  if (!std::isfinite(mean) || !std::isnormal(deviation) || deviation < kNegligible * std::abs(mean))
    return {format_score(mean), fmt::format("{:.2g}", deviation)};
  const int place = leading_place(deviation, 2) - 1;
  const double size = std::max(std::abs(mean), deviation);
  const bool has_exponent = size < 1e-4 || size >= 1e6;
  return {text_to_place(mean, place, has_exponent), text_to_place(deviation, place, has_exponent)};
}

}  // namespace covey
