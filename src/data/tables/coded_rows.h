#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/tables/table.h"
#include "formats/storage.h"

namespace covey::data {

inline constexpr std::int32_t kNoPlace = -1;

/// Where each category of `typed`, and after them the empty cell, is among those of the coding.
std::vector<std::int32_t> places_in_coding(const BoundColumn& column, const TypedColumn& typed);

/// All rows of a table as "x", or all as "y", in four bytes a cell. Any number of threads may read
/// it.
class CodedRows {
 public:
  /// `columns` are fitted, and are all features or all targets. `table` must outlive it.
  CodedRows(const Table& table, std::span<const BoundColumn> columns);

  bool is_of(std::span<const BoundColumn> columns) const;

  /// Throws, with the row's place, if it cannot be coded.
  void read(std::int64_t row, std::byte* destination) const;

 private:
  struct Block {
    std::vector<float> cells;
    std::vector<std::int64_t> bad_rows;
  };

  void code_block(std::int64_t first, std::int64_t count,
                  std::span<const std::vector<std::int32_t>> places, Block& block) const;
  void spread_categories(float* x) const;
  [[noreturn]] void refuse(std::int64_t row) const;

  const Table& table_;
  std::vector<BoundColumn> columns_;
  std::vector<const TypedColumn*> typed_;
  /// How many numbers each column makes, and all of them.
  std::vector<std::int64_t> widths_;
  std::int64_t width_ = 0;
  std::vector<bool> is_bad_;
  /// A category is kept as its place, which `read` turns into one-hot numbers.
  formats::Spool records_;
};

}  // namespace covey::data
