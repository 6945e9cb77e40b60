#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "data/sample_reader.h"
#include "data/tables/cell_values.h"
#include "data/tables/header.h"

namespace covey::data {

class CodedRows;

/// What all subsets of a table share. It parses each column once, when that is first needed. Any
/// number of threads may call it.
class Table {
 public:
  Table(std::shared_ptr<const Rows> given_rows, OpenOptions given_options,
        Edition given_edition = Edition::latest);

  const std::string& name() const { return rows->description().name; }

  /// Of all rows, so that no split changes what kind of column something is.
  const TableSurvey& survey() const;

  /// The column that an option such as `group` names.
  BoundColumn key_column(std::string_view option, const std::string& name) const;

  /// One for each of `columns`. They last as long as the table.
  std::vector<const TypedColumn*> typed(std::span<const BoundColumn> columns) const;

  /// For each row, whether it is damaged or has a bad cell among `columns`.
  std::vector<bool> bad_rows(std::span<const BoundColumn> columns) const;

  /// Throws what is wrong with a row or with its cells among `columns`, if anything is.
  void check_row(std::int64_t row, std::span<const BoundColumn> columns) const;

  /// All rows under the codings of `columns`. The parts of a split get the same.
  std::shared_ptr<const CodedRows> coded(std::span<const BoundColumn> columns) const;

  /// A sample for each row, whose "x" is the file that it names in `column`.
  Source pictures(std::size_t column) const;

  const std::shared_ptr<const Rows> rows;
  const OpenOptions options;
  const Edition edition;
  const Header header;

 private:
  SurveyOptions survey_options_;
  mutable std::recursive_mutex mutex_;
  mutable std::optional<TableSurvey> survey_;
  /// By the column's index.
  mutable std::map<std::size_t, std::deque<std::pair<BoundColumn, TypedColumn>>> typed_;
  mutable std::vector<std::weak_ptr<const CodedRows>> coded_;
  mutable std::map<std::size_t, Source> pictures_;
};

/// A sample for each of the `chosen` rows, or of all. Without a `given` preprocessing it fits its
/// own.
Source table_rows(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
                  std::optional<Preprocessing> given);

/// A sample for each window over those rows.
Source table_windows(std::shared_ptr<const Table> table, const std::optional<Indices>& chosen,
                     std::optional<Preprocessing> given);

}  // namespace covey::data
