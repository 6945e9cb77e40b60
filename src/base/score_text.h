#pragma once

// Scores with as many digits as mean something. `format_score`, in base/wording.h, writes a score
// that has no deviation.

#include <string>
#include <utility>

namespace covey {

/// The texts of a mean and of its deviation. The deviation has two significant digits, and the mean
/// ends at the same place: "0.931" and "0.012", or "24900" and "1200". A deviation that is zero,
/// negligible or not finite sets no place, and the mean is then as `format_score` writes it.
std::pair<std::string, std::string> format_spread(double mean, double deviation);

}  // namespace covey
