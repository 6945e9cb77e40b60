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

/// What one thread has found in its blocks. No sum depends on which blocks those were.
struct Share {
  std::vector<NumberTally> tallies;
  std::vector<bool> is_other;
  std::vector<std::int64_t> damaged_rows = {};
  ColumnWriter::Block block = {};

  double take(std::string_view cell, std::size_t slot) {
    const auto [value, decimals] = parse_short(cell);
    // Before three digits, a point may part thousands.
    if (decimals >= 0 && decimals != 3) {
      tallies[slot].add_fraction(value, cell);
      return value;
    }
    if (is_other[slot]) return NAN;
    const std::optional<double> taken = take_any(value, trimmed(cell), tallies[slot]);
    if (!taken) is_other[slot] = true;
    return taken.value_or(NAN);
  }

  void read(const Rows& rows, Rows::Range range, std::span<const std::size_t> wanted) {
    std::int64_t next = range.first;
    rows.scan(range, wanted, [&](std::int64_t row, std::span<const std::string_view> cells) {
      while (next++ < row) damaged_rows.push_back(next - 1);
      for (std::size_t slot = 0; slot < wanted.size(); ++slot)
        block.set(slot, row - range.first, take(cells[wanted[slot]], slot));
    });
    while (next < range.first + range.count) damaged_rows.push_back(next++);
  }
};

}  // namespace

PlainColumns read_plain_columns(const Rows& rows, std::span<const std::size_t> wanted) {
  ColumnWriter writer(wanted.size(), rows.description().count);
  const Pool pool;
  std::vector<std::optional<Share>> shares(pool.workers());
  pool.state().for_each_tile(writer.blocks().count(), [&](std::int64_t index, int seat) {
    std::optional<Share>& share = shares[seat];
    if (!share) share = {std::vector<NumberTally>(wanted.size()), std::vector<bool>(wanted.size())};
    writer.clear(share->block);
    share->read(rows, {writer.blocks().first(index), writer.blocks().length(index)}, wanted);
    writer.store(index, share->block, share->is_other);
  });

  PlainColumns found;
  for (TypedColumn& numbers : std::move(writer).finish())
    found.columns.emplace_back(PlainColumn{{}, std::move(numbers)});
  for (const std::optional<Share>& share : shares) {
    if (!share) continue;
    std::ranges::copy(share->damaged_rows, std::back_inserter(found.damaged_rows));
    for (std::size_t slot = 0; slot < wanted.size(); ++slot) {
      std::optional<PlainColumn>& column = found.columns[slot];
      if (share->is_other[slot]) column.reset();
      if (column) column->tally.merge(share->tallies[slot]);
    }
  }
  std::ranges::sort(found.damaged_rows);
  return found;
}

}  // namespace covey::data
