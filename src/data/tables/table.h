#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "data/sample_reader.h"
#include "data/tables/cell_values.h"
#include "data/tables/header.h"

namespace covey::data {

/// What all subsets of a table share.
class Table {
 public:
  Table(std::shared_ptr<const Rows> given_rows, OpenOptions given_options);

  /// Of all rows, so that no split changes what kind of column something is.
  const std::vector<ColumnSurvey>& surveys() const;

  /// The column that an option such as `group` names.
  BoundColumn key_column(std::string_view option, const std::string& name) const;

  const std::shared_ptr<const Rows> rows;
  const OpenOptions options;
  const Header header;

 private:
  Rows::Decimal decimal_;
  mutable std::mutex mutex_;
  mutable std::vector<ColumnSurvey> surveys_;
};

/// A sample for each of the `chosen` rows, or of all. Without a `given` preparation it fits its
/// own.
Source table_rows(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
                  std::optional<Preparation> given);

/// A sample for each window over those rows.
Source table_windows(std::shared_ptr<const Table> table, const std::optional<Indices>& chosen,
                     std::optional<Preparation> given);

}  // namespace covey::data
