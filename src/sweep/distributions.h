#pragma once

// What the random search and the samplers share of the distributions in "covey/search.h".

#include <cstdint>

#include "covey/search.h"

namespace covey::search {

/// `space` with each choice's equal values counted once. Throws for a key that has no values.
Search::Space checked(const Search::Space& space);

/// From 0 to below 1.
inline double fraction_of(std::uint64_t bits) { return static_cast<double>(bits >> 11U) * 0x1p-53; }

/// The value that lies `fraction` of the way through a range.
double value_at(const Uniform& range, double fraction);
double value_at(const LogUniform& range, double fraction);

}  // namespace covey::search
