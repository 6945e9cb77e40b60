#pragma once

// Telling a header from a row of data.

#include <cstddef>
#include <vector>

#include "data/tables/rows.h"

namespace covey::data {

/// The columns whose names look like the cells below them; or none, if the names look like a header
/// all the same.
std::vector<std::size_t> values_in_first_row(const Rows& rows);

}  // namespace covey::data
