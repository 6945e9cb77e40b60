#pragma once

// IDX, npy and npz files as sources.

#include <cstdint>
#include <optional>

#include "data/format.h"
#include "data/location.h"
#include "data/options.h"

namespace covey::data {

inline constexpr Format kIdxFormat{"idx", kAboutPixels.kBits};
inline constexpr Format kNpyFormat{"npy", kAboutPixels.kBits};
inline constexpr Format kNpzFormat{"npz", kAboutPixels.kBits};

std::optional<Source> try_array_file(const Location& location);

/// Arrays that together take over `memory_bytes`, by default a quarter of the memory, are read
/// where they lie, or from a temporary copy if they are compressed, archived or column-major.
Source open_arrays(const Location& file, std::int64_t memory_bytes = 0);

}  // namespace covey::data
