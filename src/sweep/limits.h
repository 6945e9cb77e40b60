#pragma once

#include <cstddef>

namespace covey {

/// Repeats and folds included.
inline constexpr std::size_t kMostTrials = 100'000;

}  // namespace covey
