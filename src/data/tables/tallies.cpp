#include "data/tables/tallies.h"

#include <algorithm>
#include <cmath>

#include "base/checksum.h"
#include "base/random.h"

namespace covey::data {
namespace {

constexpr std::int64_t kShortestRun = 5;
constexpr std::size_t kMostHashes = 1 << 14;

std::uint64_t square(std::uint64_t value) { return value * value; }

}  // namespace

void WholeNumbers::add_whole(double number) {
  are_whole_ = std::abs(number) < 1e15 && number == std::floor(number);
  if (!are_whole_) return;
  const auto value = static_cast<std::int64_t>(number);
  lowest_ = std::min(lowest_, value);
  highest_ = std::max(highest_, value);
  ++count_;
  squares_ += square(value);
  add_distinct(value);
}

void WholeNumbers::add_distinct(std::int64_t value) {
  if (std::ssize(distinct_) <= kMostLabels &&
      std::ranges::find(distinct_, value) == distinct_.end())
    distinct_.push_back(value);
}

void WholeNumbers::merge(const WholeNumbers& other) {
  are_whole_ &= other.are_whole_;
  count_ += other.count_;
  lowest_ = std::min(lowest_, other.lowest_);
  highest_ = std::max(highest_, other.highest_);
  squares_ += other.squares_;
  for (const std::int64_t value : other.distinct_) add_distinct(value);
}

// In a table too short for labels to repeat, they still count up from about 0.
bool WholeNumbers::are_labels() const {
  const std::int64_t distinct = std::ssize(distinct_);
  const bool count_up = lowest_ >= -1 && highest_ <= distinct && (distinct < count_ || count_ < 3);
  return are_whole_ && distinct <= kMostLabels && (2 * distinct <= count_ || count_up);
}

// The sum of squares tells that in any order, without keeping the numbers.
bool WholeNumbers::are_running() const {
  if (!are_whole_ || count_ < kShortestRun || highest_ - lowest_ + 1 != count_ ||
      std::ssize(distinct_) < std::min(count_, kMostLabels)) {
    return false;
  }
  std::uint64_t expected = 0;
  for (std::int64_t value = lowest_; value <= highest_; ++value) expected += square(value);
  return squares_ == expected;
}

void NumberTally::add(const Readings& readings, std::string_view text) {
  const double value = readings.first ? *readings.first : *readings.second;
  ++count;
  lowest = std::min(lowest, value);
  highest = std::max(highest, value);
  has_zeros_in_front |= has_zero_in_front(text);
  marks.add(readings);
  with_point.add(readings.first);
  with_comma.add(readings.second);
  has_two_readings |= readings.differ();
}

void NumberTally::merge(const NumberTally& other) {
  count += other.count;
  marks.first += other.marks.first;
  marks.second += other.marks.second;
  with_point.merge(other.with_point);
  with_comma.merge(other.with_comma);
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  has_zeros_in_front |= other.has_zeros_in_front;
  has_two_readings |= other.has_two_readings;
}

// The hash is Covey's own, so that a table gets the same kinds from every build.
void DistinctTexts::add(std::string_view text) {
  const auto is_left_out = [&](std::uint64_t hash) {
    return hash % (std::uint64_t{1} << zero_bits_) != 0;
  };
  if (const std::uint64_t hash = derive_key(text.size(), crc32c(text)); !is_left_out(hash))
    hashes_.insert(hash);
  while (hashes_.size() > kMostHashes) {
    ++zero_bits_;
    std::erase_if(hashes_, is_left_out);
  }
}

void DateOrders::add(std::string_view text, const Readings& readings) {
  votes_.add(readings);
  const std::optional<DateNumbers> numbers = date_numbers(text);
  if (!numbers) return;
  firsts_.set(numbers->first % firsts_.size());
  seconds_.set(numbers->second % seconds_.size());
  thirds_.set(numbers->third % thirds_.size());
  may_start_with_year_ &= numbers->may_start_with_year;
  has_short_years_ |= numbers->third < 100;
}

DateOrder DateOrders::order() const {
  const Values only_one = Values().set(1);
  // Most tables span fewer years than they have days of the month, unless those are all firsts.
  if (may_start_with_year_ && (firsts_.count() < thirds_.count() || thirds_ == only_one))
    return DateOrder::year_in_doubt;
  if ((votes_.first > 0) != (votes_.second > 0))
    return votes_.first > 0 ? DateOrder::day_first : DateOrder::month_first;
  // The first of each month, for more than a year, rather than the start of each January.
  if (votes_.first == 0 && thirds_.count() > 1 && (firsts_ == only_one) != (seconds_ == only_one))
    return firsts_ == only_one ? DateOrder::day_first : DateOrder::month_first;
  return DateOrder::unknown;
}

}  // namespace covey::data
