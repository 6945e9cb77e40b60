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
  /// `rows` must outlive it. Unless it `is_declared`, a file may turn out to have none.
  Header(const Rows& rows, bool is_declared);

  /// As the table spells it, without padding. A second "score" is "score_2".
  const std::string& name(std::size_t column) const { return names_[column]; }

  /// All that are not empty.
  std::vector<std::string> names() const;

  /// On names that were changed.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Throws a `DataError` if the name could mean two columns.
  std::optional<std::size_t> find(std::string_view name) const;

  /// The column that an `option` names. If there is none, the error suggests one.
  std::size_t require(std::string_view option, std::string_view name) const;

  /// Throws a `DataError` that lists all that are `needed` and that the table lacks.
  void require_all(const std::vector<std::string>& needed) const;

  /// Throws a `DataError` if a file's names look like a row of data. With a `target`, only if its
  /// name does too.
  void require_names(std::optional<std::size_t> target = std::nullopt) const;

 private:
  const Rows& rows_;
  const Rows::Description& table_;
  bool is_declared_;
  std::vector<std::string> names_;
  std::vector<std::string> notes_;
  /// For the end of a message, since a wrong guess about a file shows as a missing column.
  std::string assumptions_;
  std::multimap<std::string, std::size_t> columns_;
};

/// Such as "id", "user_id" or "userId".
bool is_name_of_id(const std::string& name);

}  // namespace covey::data
