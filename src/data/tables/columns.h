#pragma once

#include <optional>

#include "covey/table.h"
#include "data/format.h"
#include "data/location.h"
#include "data/options.h"

namespace covey::data {

inline constexpr Format kColumnsFormat{"columns",
                                       (kAboutColumns | kAboutCells | kAboutWords).kBits};
inline constexpr Format kParquetFormat{"parquet", kColumnsFormat.topics};
inline constexpr Format kExcelFormat{"excel", kColumnsFormat.topics};

/// Parquet and Excel files, which the options' `read_columns` reads.
std::optional<Source> try_column_file(const Location& location);

}  // namespace covey::data
