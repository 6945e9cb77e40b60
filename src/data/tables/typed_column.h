#pragma once

// A table's columns once their text has been parsed.

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/integers.h"
#include "formats/storage.h"

namespace covey::data {

/// A number for each row: its value, or its place among `categories`. NaN stands for a cell that is
/// empty or bad. Any number of threads may read it.
class TypedColumn {
 public:
  /// Of `count` numbers that outlive it.
  TypedColumn(const double* numbers, std::int64_t count) : borrowed_(numbers), count_(count) {}

  /// Fills `values` from the row `first` on.
  void read(std::int64_t first, std::span<double> values) const;
  std::vector<double> values() const;

  /// As they first appear.
  std::vector<std::string> categories;
  /// Those whose cell is not of the column's kind, in rising order.
  std::vector<std::int64_t> bad_rows;

 private:
  friend class ColumnWriter;

  const double* borrowed_;
  std::int64_t count_;
  /// Unless the numbers are borrowed, they are here in blocks of equally many rows.
  std::shared_ptr<const formats::Spool> spool_;
  std::vector<std::int64_t> block_offsets_;
  std::int64_t block_rows_ = 0;
};

/// The blocks of rows in which so many columns are parsed or coded.
Pieces blocks_of(std::size_t columns, std::int64_t rows);

/// Makes some typed columns at once, from blocks of rows. Large ones go to a temporary file.
class ColumnWriter {
 public:
  /// Room for one block of all columns. Cells that are never set are NaN.
  class Block {
   public:
    /// `row` counts within the block.
    void set(std::size_t column, std::int64_t row, double value) {
      values_[column * stride_ + row] = value;
    }

    /// Sets each column's cell in turn, to `value_of` the next of `keys`.
    template <class ValueOf>
    void set_row(std::int64_t row, std::span<const std::size_t> keys, const ValueOf& value_of) {
      double* const cells = values_.data();
      const std::size_t stride = stride_;
      auto at = static_cast<std::size_t>(row);
      for (const std::size_t key : keys) {
        cells[at] = value_of(key);
        at += stride;
      }
    }

   private:
    friend class ColumnWriter;

    std::size_t stride_ = 0;
    std::vector<double> values_;
  };

  ColumnWriter(std::size_t columns, std::int64_t rows);

  const Pieces& blocks() const { return blocks_; }

  void clear(Block& block) const;

  /// Keeps block number `index`, but for the columns that `is_unwanted`, if that is given. Threads
  /// may do so at once, and in any order.
  void store(std::int64_t index, const Block& block, const std::vector<bool>& is_unwanted = {});

  std::vector<TypedColumn> finish() && { return std::move(columns_); }

 private:
  Pieces blocks_;
  std::mutex mutex_;
  std::shared_ptr<formats::Spool> spool_ = std::make_shared<formats::Spool>();
  std::vector<TypedColumn> columns_;
};

}  // namespace covey::data
