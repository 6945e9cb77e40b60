#pragma once

// What is counted of a column's cells, in memory that does not grow with their number, and with a
// result that does not depend on their order.

#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "data/tables/cell_text.h"

namespace covey::data {

/// The most values that whole numbers have if they are labels.
inline constexpr std::int64_t kMostLabels = 20;

/// Counts the cells that only one of two conventions can read.
struct Votes {
  std::int64_t first = 0;
  std::int64_t second = 0;

  void add(const Readings& readings) {
    first += readings.first && !readings.second ? 1 : 0;
    second += readings.second && !readings.first ? 1 : 0;
  }
};

/// What a column's numbers are like under one decimal mark, as long as they are whole.
class WholeNumbers {
 public:
  void add(const std::optional<double>& number) {
    if (number && are_whole_) add_whole(*number);
  }

  void merge(const WholeNumbers& other);

  bool are_whole() const { return are_whole_; }
  bool are_labels() const;

  /// Whether they are each number of a range once.
  bool are_running() const;

 private:
  void add_whole(double number);
  void add_distinct(std::int64_t value);

  bool are_whole_ = true;
  std::int64_t count_ = 0;
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
  std::uint64_t squares_ = 0;
  std::vector<std::int64_t> distinct_;
};

/// Whether it starts with "00" to "09". That is one comparison, since branches on signs and digits
/// cannot be foreseen.
inline bool has_zero_in_front(std::string_view text) {
  return text.size() > 1 && static_cast<unsigned>((text[0] - '0') * 256 + text[1] - '0') < 10;
}

/// The numbers in a column's cells, with or without a unit.
struct NumberTally {
  std::int64_t count = 0;
  Votes marks;
  WholeNumbers with_point;
  WholeNumbers with_comma;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  bool has_zeros_in_front = false;
  bool has_two_readings = false;

  void add(const Readings& readings, std::string_view text = {});

  void merge(const NumberTally& other);

  double largest_size() const { return std::max(-lowest, highest); }
};

/// How many different texts it was given: exactly up to 16,384, and beyond that within about 1%.
class DistinctTexts {
 public:
  void add(std::string_view text);
  std::int64_t count() const { return std::ssize(hashes_) << zero_bits_; }

 private:
  /// Only those that end in so many zeros.
  std::unordered_set<std::uint64_t> hashes_;
  unsigned zero_bits_ = 0;
};

enum class DateOrder : std::uint8_t {
  unknown,
  day_first,
  month_first,
  /// Years have two digits, and may as well come first as last.
  year_in_doubt,
};

/// Finds out in which order a column's dates have their parts.
class DateOrders {
 public:
  void add(std::string_view text, const Readings& readings);

  const Votes& votes() const { return votes_; }
  bool has_short_years() const { return has_short_years_; }
  DateOrder order() const;

 private:
  /// Of which only the last two digits are kept.
  using Values = std::bitset<100>;

  Votes votes_;
  Values firsts_;
  Values seconds_;
  Values thirds_;
  bool may_start_with_year_ = true;
  bool has_short_years_ = false;
};

}  // namespace covey::data
