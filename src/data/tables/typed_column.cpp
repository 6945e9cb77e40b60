#include "data/tables/typed_column.h"

#include <algorithm>
#include <cmath>

namespace covey::data {
namespace {

/// A block of all columns stays in the cache, and one column's part is still worth a read.
constexpr std::int64_t kCellsInBlock = 1 << 16;
constexpr std::int64_t kFewestBlockRows = 256;
/// Keeps the columns of a block from competing for the same lines of the cache.
constexpr std::size_t kGapBetweenColumns = 8;

}  // namespace

Pieces blocks_of(std::size_t columns, std::int64_t rows) {
  const std::int64_t usual = kCellsInBlock / static_cast<std::int64_t>(columns + 1);
  return {rows, std::min(std::max(usual, kFewestBlockRows), std::max<std::int64_t>(rows, 1))};
}

void TypedColumn::read(std::int64_t first, std::span<double> values) const {
  if (borrowed_ != nullptr) {
    std::copy_n(borrowed_ + first, values.size(), values.begin());
    return;
  }
  while (!values.empty()) {
    const std::int64_t place = first % block_rows_;
    const std::int64_t count = std::min(block_rows_ - place, std::ssize(values));
    spool_->read(block_offsets_[first / block_rows_] + place * std::int64_t{sizeof(double)},
                 std::as_writable_bytes(values.first(count)));
    values = values.subspan(count);
    first += count;
  }
}

std::vector<double> TypedColumn::values() const {
  std::vector<double> all(count_);
  read(0, all);
  return all;
}

ColumnWriter::ColumnWriter(std::size_t columns, std::int64_t rows)
    : blocks_(blocks_of(columns, rows)), columns_(columns, TypedColumn(nullptr, rows)) {
  for (TypedColumn& column : columns_) {
    column.spool_ = spool_;
    column.block_offsets_.resize(blocks_.count());
    column.block_rows_ = blocks_.size;
  }
}

void ColumnWriter::clear(Block& block) const {
  block.stride_ = blocks_.length(0) + kGapBetweenColumns;
  block.values_.assign(columns_.size() * block.stride_, NAN);
}

void ColumnWriter::store(std::int64_t index, const Block& block,
                         const std::vector<bool>& is_unwanted) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t wanted = std::ssize(columns_) - std::ranges::count(is_unwanted, true);
  if (wanted > 0 && spool_->size() == 0)
    spool_->reserve(wanted * columns_[0].count_ * std::int64_t{sizeof(double)});
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (!is_unwanted.empty() && is_unwanted[column]) continue;
    columns_[column].block_offsets_[index] = spool_->size();
    spool_->append({reinterpret_cast<const char*>(&block.values_[column * block.stride_]),
                    blocks_.length(index) * sizeof(double)});
  }
}

}  // namespace covey::data
