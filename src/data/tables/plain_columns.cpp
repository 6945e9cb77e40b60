#include "data/tables/plain_columns.h"

#include <algorithm>

#include "base/workers.h"
#include "data/tables/plain_number.h"

namespace covey::data {
namespace {

/// The cell's number, or NaN if it is missing; or nothing if it is neither.
std::optional<double> take_any(double value, std::string_view text, NumberTally& tally) {
  if (std::isnan(value)) value = parse_plain(text);
  if (std::isnan(value)) return is_missing_number(text) ? std::optional(value) : std::nullopt;
  const Readings readings = readings_of_plain(value, text);
  if (readings.any()) tally.add(readings, text);
  return readings.first;
}

/// What one thread has found in one column of its blocks. No sum depends on which blocks those
/// were.
class ColumnShare {
 public:
  double take(std::string_view cell) {
    const auto [value, decimals] = parse_short(cell);
    // Before three digits, a point may part thousands.
    const bool is_fraction = decimals >= 0 && decimals != 3;
    if (is_fraction && value > low_ && value < high_ && !has_zero_in_front(cell)) {
      ++usual_fractions_;
      return value;
    }
    return take_unusual(value, is_fraction, cell);
  }

  /// Whether a cell was neither a plain number nor missing.
  bool is_other() const { return is_other_; }

  void add_to(NumberTally& total) const {
    total.merge(tally_);
    total.count += usual_fractions_;
    total.marks.first += usual_fractions_;
  }

 private:
  double take_unusual(double value, bool is_fraction, std::string_view cell) {
    if (is_fraction) {
      tally_.add({value, std::nullopt}, cell);
      if (!tally_.with_point.are_whole()) {
        low_ = tally_.lowest;
        high_ = tally_.highest;
      }
      return value;
    }
    if (is_other_) return NAN;
    const std::optional<double> taken = take_any(value, trimmed(cell), tally_);
    is_other_ = !taken;
    return taken.value_or(NAN);
  }

  /// Fractions between these change nothing in the tally but its counts.
  double low_ = 0;
  double high_ = 0;
  std::int64_t usual_fractions_ = 0;
  bool is_other_ = false;
  NumberTally tally_;
};

struct Share {
  std::vector<ColumnShare> columns;
  std::vector<std::int64_t> damaged_rows = {};
  ColumnWriter::Block block = {};

  void read(const Rows& rows, Rows::Range range, std::span<const std::size_t> wanted) {
    std::int64_t next = range.first;
    rows.scan(range, wanted, [&](std::int64_t row, std::span<const std::string_view> cells) {
      while (next++ < row) damaged_rows.push_back(next - 1);
      ColumnShare* column = columns.data();
      block.set_row(row - range.first, wanted,
                    [&column, cells](std::size_t index) { return column++->take(cells[index]); });
    });
    while (next < range.first + range.count) damaged_rows.push_back(next++);
  }

  std::vector<bool> are_other() const {
    std::vector<bool> flags;
    for (const ColumnShare& column : columns) flags.push_back(column.is_other());
    return flags;
  }
};

}  // namespace

PlainColumns read_plain_columns(const Rows& rows, std::span<const std::size_t> wanted) {
  ColumnWriter writer(wanted.size(), rows.description().count);
  const Pool pool = pool_for(writer.blocks().count());
  std::vector<std::optional<Share>> shares(pool.workers());
  pool.state().for_each_tile(writer.blocks().count(), [&](std::int64_t index, int seat) {
    std::optional<Share>& share = shares[seat];
    if (!share) share = {std::vector<ColumnShare>(wanted.size())};
    writer.clear(share->block);
    share->read(rows, {writer.blocks().first(index), writer.blocks().length(index)}, wanted);
    writer.store(index, share->block, share->are_other());
  });

  PlainColumns found;
  for (TypedColumn& numbers : std::move(writer).finish())
    found.columns.emplace_back(PlainColumn{{}, std::move(numbers)});
  for (const std::optional<Share>& share : shares) {
    if (!share) continue;
    std::ranges::copy(share->damaged_rows, std::back_inserter(found.damaged_rows));
    for (std::size_t slot = 0; slot < wanted.size(); ++slot) {
      std::optional<PlainColumn>& column = found.columns[slot];
      if (share->columns[slot].is_other()) column.reset();
      if (column) share->columns[slot].add_to(column->tally);
    }
  }
  std::ranges::sort(found.damaged_rows);
  return found;
}

}  // namespace covey::data
