#pragma once

// A column that names picture files.

#include <cstddef>
#include <optional>

#include "data/tables/table.h"

namespace covey::data {

/// The one that the option `image` names. Otherwise the first that no option names, whose cells
/// look like paths of pictures, and whose first such file is there.
std::optional<std::size_t> find_picture_column(const Table& table);

/// The column that stands for the target of a table with `pictures`, if no option names one: the
/// only other, or one with a usual name for a label.
std::optional<std::size_t> find_label_column(const Table& table, std::size_t pictures);

Source open_picture_column(const Table& table, std::size_t column);

}  // namespace covey::data
