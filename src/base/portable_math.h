#pragma once

// Functions whose last bit is the same on every processor, which the C library's is not. All that
// can reach a weight or a decision goes through these. Roots, and the four rules, are exact anyway.

namespace covey::portable {

double exp(double x);
double log(double x);
double log1p(double x);
double log10(double x);
double sin(double x);
double cos(double x);
double tan(double x);
double erf(double x);

/// Exact for the small powers of whole numbers, such as 10.
double pow(double x, double y);

}  // namespace covey::portable
