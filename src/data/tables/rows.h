#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/data.h"
#include "covey/open.h"
#include "data/format.h"

namespace covey::data {

struct TableCoding;

/// A table's cells as UTF-8 text, wherever they are kept. It never changes, and any number of
/// threads may read it at once.
class Rows {
 public:
  struct Description {
    /// For messages: a path, or words such as "the columns".
    std::string name;
    Format format;
    std::vector<std::string> columns;
    std::int64_t count = 0;
    /// What paths in the cells are relative to.
    std::filesystem::path folder = {};
  };

  /// How numbers are written in the cells.
  enum class Decimal : std::uint8_t {
    point,
    comma,
    /// With the rest, the cells decide. If they do not, a lone mark before three digits is taken
    /// for the decimal mark if it is the likely one, and is otherwise an error.
    likely_point,
    likely_comma,
    unknown,
  };

  explicit Rows(Description description) : description_(std::move(description)) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  const Description& description() const { return description_; }

  /// Overwrites `cells`, which come with an entry for each column. A missing value is an empty
  /// cell, and a number is best written in its shortest form that reads back the same. A damaged
  /// row is a `DataError` whose message starts with its place.
  virtual void read(std::int64_t row, std::vector<std::string>& cells) const = 0;

  using Visitor = std::function<void(std::int64_t row, std::span<const std::string_view> cells)>;

  struct Range {
    std::int64_t first;
    std::int64_t count;
  };

  Range all() const { return {0, description_.count}; }

  /// Gives each row of `range` that is not damaged to `visit`, in order. Cells of other than the
  /// `wanted` columns may be empty.
  virtual void scan(Range range, std::span<const std::size_t> wanted, const Visitor& visit) const;

  /// Null unless a column is kept as numbers, with NaN for an empty cell.
  virtual const double* numbers_of(std::size_t) const { return nullptr; }

  /// Whether a column's own type says that it holds categories.
  virtual bool is_categorical(std::size_t) const { return false; }

  /// How a message about a row starts, such as "a.csv:14".
  virtual std::string place_of(std::int64_t row) const = 0;

  /// What parts the cells, if they were cut out of lines, whose first is then only taken to be a
  /// header. Otherwise 0.
  virtual char delimiter() const { return 0; }

  /// Whether each row is a file.
  virtual bool are_files() const { return false; }

  virtual Decimal decimal() const { return Decimal::point; }

  /// For the user: what was assumed in reading them, and what was passed over.
  virtual std::vector<std::string> notes() const { return {}; }
  virtual std::vector<std::string> warnings() const { return {}; }

  /// Throws if the encoding of the cells is a guess.
  virtual void require_sure_encoding() const {}

  /// Null, unless the columns have no names of their own: then the same rows under a model's.
  virtual std::shared_ptr<const Rows> named_for(const TableCoding&) const { return nullptr; }

 private:
  Description description_;
};

/// A source whose "x" is the coded features of a row, and whose "y" is `options.target`. The coding
/// is fitted when the schema is first asked for.
Source open_table(std::shared_ptr<const Rows> rows, const OpenOptions& options);

}  // namespace covey::data
