#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/tables/rows.h"

namespace covey::data {

/// Finds a table's columns by name, whatever their letter case and padding.
class Header {
 public:
  /// `rows` must outlive it.
  explicit Header(const Rows& rows);

  /// As the table spells it, without padding.
  std::string name(std::size_t column) const;

  /// Throws a `DataError` if two columns have that name.
  std::optional<std::size_t> find(std::string_view name) const;

  /// The column that an `option` names. If there is none, the error suggests one.
  std::size_t require(std::string_view option, std::string_view name) const;

  /// Throws a `DataError` that lists all of `names` that the table lacks.
  void require_all(const std::vector<std::string>& names) const;

  /// Throws a `DataError` if a file's names look like a row of data.
  void require_names() const;

 private:
  std::vector<std::string> names() const;

  const Rows::Description& table_;
  /// For the end of a message, since a wrong guess about a file shows as a missing column.
  std::string assumptions_;
  std::multimap<std::string, std::size_t> columns_;
};

}  // namespace covey::data
