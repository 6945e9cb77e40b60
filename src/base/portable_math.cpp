#include "base/portable_math.h"

#include <sleef.h>

#include <cmath>

// SLEEF's functions with "cinz" in their names are those that it keeps consistent across platforms.

namespace covey::portable {

double exp(double x) { return Sleef_cinz_expd1_u10purec(x); }
double log(double x) { return Sleef_cinz_logd1_u10purec(x); }
double log1p(double x) { return Sleef_cinz_log1pd1_u10purec(x); }
double log10(double x) { return Sleef_cinz_log10d1_u10purec(x); }
double sin(double x) { return Sleef_cinz_sind1_u10purec(x); }
double cos(double x) { return Sleef_cinz_cosd1_u10purec(x); }
double tan(double x) { return Sleef_cinz_tand1_u10purec(x); }
double erf(double x) { return Sleef_cinz_erfd1_u10purec(x); }

double pow(double x, double y) {
  constexpr double kMostFactors = 22;
  if (!(std::abs(y) <= kMostFactors) || y != std::floor(y)) return Sleef_cinz_powd1_u10purec(x, y);
  double product = 1;
  for (int left = std::abs(static_cast<int>(y)); left > 0; --left) product *= x;
  return y < 0 ? 1 / product : product;
}

}  // namespace covey::portable
