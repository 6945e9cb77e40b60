#pragma once

#include <string>
#include <vector>

namespace covey {

using TextRow = std::vector<std::string>;

/// Lines of cells, left-aligned in columns two spaces apart. A row's last cell takes no room from
/// the other rows, so a short row may end in a long remark.
std::string format_table(std::vector<TextRow> rows);

}  // namespace covey
