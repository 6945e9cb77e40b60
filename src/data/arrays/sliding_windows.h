#pragma once

#include "data/sample_reader.h"

namespace covey::data {

void check_window(const Window& window);

/// Adds where each run of `span` steps starts, for a series of the steps from `first` up to `end`.
void add_window_starts(std::int64_t first, std::int64_t end, std::int64_t span, std::int64_t stride,
                       Indices& starts);

}  // namespace covey::data
