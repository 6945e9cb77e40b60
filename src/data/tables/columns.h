#pragma once

#include <vector>

#include "covey/table.h"
#include "data/format.h"
#include "data/options.h"

namespace covey::data {

inline constexpr Format kColumnsFormat{"columns",
                                       (kAboutColumns | kAboutCells | kAboutWords).kBits};

/// `from_columns`, where the types of some columns say that they hold categories, as a DataFrame's
/// can. An option that names such a column goes before that.
Source from_typed_columns(std::vector<Column> columns, std::vector<bool> are_categorical,
                          const OpenOptions& options);

}  // namespace covey::data
