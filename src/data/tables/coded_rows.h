#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/tables/table.h"
#include "formats/storage.h"

namespace covey::data {

inline constexpr std::int32_t kNoPlace = -1;

/// Where each category of `typed`, and after them the empty cell, is among those of the coding.
std::vector<std::int32_t> places_in_coding(const BoundColumn& column, const TypedColumn& typed);

/// All rows of a table as "x", or all as "y", in four bytes for each column or part of one. Any
/// number of threads may read it.
class CodedRows {
 public:
  /// `columns` are fitted, and are all features or all targets. `table` must outlive it.
  CodedRows(const Table& table, std::span<const BoundColumn> columns);

  bool is_of(std::span<const BoundColumn> columns) const;

  /// Writes the row's numbers, and the ids of its embedded columns. Either may be null. Throws,
  /// with the row's place, if it cannot be coded.
  void read(std::int64_t row, std::byte* numbers, std::byte* ids = nullptr) const;

 private:
  /// One cell of a row's record.
  struct Slot {
    std::size_t column;
    /// Nothing for a category, whose cell is its place.
    std::optional<NumberPart> part;
    /// How many numbers it makes.
    std::int64_t width = 1;
    /// Of an embedded column.
    std::optional<std::int32_t> first_id = std::nullopt;
  };

  struct Block {
    std::vector<float> cells;
    std::vector<std::int64_t> bad_rows;
  };

  void code_block(std::int64_t first, std::int64_t count,
                  std::span<const std::vector<std::int32_t>> places, Block& block) const;
  void spread(float* x, std::int32_t* ids) const;
  [[noreturn]] void refuse(std::int64_t row) const;

  const Table& table_;
  std::vector<BoundColumn> columns_;
  std::vector<const TypedColumn*> typed_;
  std::vector<Slot> slots_;
  std::int64_t width_ = 0;
  /// Whether a record is the row's numbers as they are.
  bool is_plain_ = true;
  std::vector<bool> is_bad_;
  formats::Spool records_;
};

}  // namespace covey::data
