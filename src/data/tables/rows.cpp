#include "data/tables/rows.h"

#include <algorithm>

#include "covey/error.h"

namespace covey::data {

void Rows::scan(Range range, std::span<const std::size_t>, const Visitor& visit) const {
  std::vector<std::string> cells(description_.columns.size());
  std::vector<std::string_view> views(cells.size());
  for (std::int64_t row = range.first; row < range.first + range.count; ++row) {
    try {
      read(row, cells);
    } catch (const DataError&) {
      continue;  // Whoever needs this row will get the error.
    }
    std::ranges::copy(cells, views.begin());
    visit(row, views);
  }
}

}  // namespace covey::data
