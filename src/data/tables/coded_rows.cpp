#include "data/tables/coded_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "base/fail.h"
#include "base/integers.h"
#include "base/quota.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/tables/column_parsing.h"

namespace covey::data {
namespace {

/// Training reads rows in a random order, which takes a system call each once they are in a file.
std::int64_t most_bytes_in_memory() {
  return std::min(std::int64_t{256} << 20, machine_memory() / 32);
}

/// One spelling for "1234", "01234" and "1234.0"; and "" for what is no whole number.
std::string as_plain_number(std::string_view text) {
  const std::optional<double> number =
      text.find_first_not_of("0123456789.") == text.npos ? read_number(text).first : std::nullopt;
  return number && *number < 1e15 && *number == std::floor(*number) ? category_of(*number) : "";
}

/// Turns a column's numbers into those of a sample.
class Scale {
 public:
  explicit Scale(const BoundColumn& column) {
    if (column.is_target) return;
    filling_ = column.coding.mean;
    if (!column.coding.is_standardised()) return;
    mean_ = column.coding.mean;
    deviation_ = column.coding.deviation;
  }

  double operator()(double number) const {
    return deviation_ > 0 ? ((std::isnan(number) ? filling_ : number) - mean_) / deviation_ : 0;
  }

 private:
  double filling_ = NAN;
  double mean_ = 0;
  double deviation_ = 1;
};

bool fits_f32(double number) { return std::abs(number) <= std::numeric_limits<float>::max(); }

std::int32_t place_for(double value, const std::vector<std::int32_t>& places) {
  return std::isnan(value) ? places.back() : places[static_cast<std::size_t>(value)];
}

}  // namespace

std::vector<std::int32_t> places_in_coding(const BoundColumn& column, const TypedColumn& typed) {
  std::unordered_map<std::string_view, std::int32_t> exact;
  std::unordered_map<std::string, std::int32_t> by_number;
  for (const std::string& category : column.coding.categories) {
    const auto place = static_cast<std::int32_t>(exact.size());
    exact[category] = place;
    const std::string number = column.is_from_elsewhere ? as_plain_number(category) : "";
    // If training had "01" and "1", then "001" is neither.
    if (!number.empty() && !by_number.emplace(number, place).second) by_number[number] = kNoPlace;
  }
  const auto place_of = [&](const std::string& category) {
    if (const auto found = exact.find(category); found != exact.end()) return found->second;
    const auto found = by_number.find(as_plain_number(category));
    return found != by_number.end() ? found->second : kNoPlace;
  };
  std::vector<std::int32_t> places(typed.categories.size() + 1, place_of(""));
  std::ranges::transform(typed.categories, places.begin(), place_of);
  return places;
}

CodedRows::CodedRows(const Table& table, std::span<const BoundColumn> columns)
    : table_(table),
      columns_(columns.begin(), columns.end()),
      typed_(table.typed(columns)),
      is_bad_(table.bad_rows(columns)),
      records_(most_bytes_in_memory()) {
  std::vector<std::vector<std::int32_t>> places;
  for (const BoundColumn& column : columns) {
    places.push_back(places_in_coding(column, *typed_[places.size()]));
    width_ += widths_.emplace_back(column.is_target ? 1 : column.coding.width());
  }
  const std::int64_t cells = std::ssize(columns);
  const Pieces blocks = blocks_of(columns.size(), std::ssize(is_bad_));
  records_.reserve(std::ssize(is_bad_) * cells * std::int64_t{sizeof(float)});
  const Pool pool = pool_for(blocks.count());
  std::vector<Block> round(std::min<std::int64_t>(4 * pool.workers(), blocks.count()));
  const Pieces rounds{blocks.count(), std::ssize(round)};
  for (std::int64_t index = 0; index < rounds.count(); ++index) {
    pool.state().for_each_tile(rounds.length(index), [&](std::int64_t i, int) {
      const std::int64_t number = rounds.first(index) + i;
      code_block(blocks.first(number), blocks.length(number), places, round[i]);
    });
    for (const auto& [coded, bad_rows] : std::span(round).first(rounds.length(index))) {
      records_.append({reinterpret_cast<const char*>(coded.data()), coded.size() * sizeof(float)});
      for (const std::int64_t row : bad_rows) is_bad_[row] = true;
    }
  }
}

void CodedRows::code_block(std::int64_t first, std::int64_t count,
                           std::span<const std::vector<std::int32_t>> places, Block& block) const {
  const std::size_t stride = columns_.size();
  block.cells.resize(count * stride);
  block.bad_rows.clear();
  std::vector<double> values(count);
  for (std::size_t i = 0; i < stride; ++i) {
    const BoundColumn& column = columns_[i];
    typed_[i]->read(first, values);
    float* cells = &block.cells[i];
    if (column.coding.kind == ColumnKind::category) {
      const auto others = static_cast<std::int32_t>(widths_[i] - 1);
      for (std::int64_t row = 0; row < count; ++row) {
        const std::int32_t place = place_for(values[row], places[i]);
        if (place == kNoPlace && column.is_target) block.bad_rows.push_back(first + row);
        cells[row * stride] = std::bit_cast<float>(place == kNoPlace ? others : place);
      }
      continue;
    }
    const Scale scale(column);
    for (std::int64_t row = 0; row < count; ++row) {
      const double number = scale(values[row]);
      if (!fits_f32(number)) block.bad_rows.push_back(first + row);
      cells[row * stride] = fits_f32(number) ? static_cast<float>(number) : 0;
    }
  }
}

bool CodedRows::is_of(std::span<const BoundColumn> columns) const {
  return std::ranges::equal(columns, columns_, [](const auto& one, const auto& other) {
    return one.coding == other.coding && one.is_from_elsewhere == other.is_from_elsewhere &&
           are_parsed_alike(one, other);
  });
}

void CodedRows::read(std::int64_t row, std::byte* destination) const {
  if (is_bad_[row]) refuse(row);
  // The record goes to the end of the room, so that each cell is read before it is written over.
  const std::size_t spare = width_ - columns_.size();
  const std::size_t bytes = columns_.size() * sizeof(float);
  records_.read(row * static_cast<std::int64_t>(bytes),
                {destination + spare * sizeof(float), bytes});
  if (spare > 0) spread_categories(reinterpret_cast<float*>(destination));
}

void CodedRows::spread_categories(float* x) const {
  const float* record = x + width_ - columns_.size();
  for (const std::int64_t width : widths_) {
    const float cell = *record++;
    if (width == 1) {
      *x = cell;
    } else {
      std::fill_n(x, width, 0.0F);
      x[std::bit_cast<std::int32_t>(cell)] = 1;
    }
    x += width;
  }
}

void CodedRows::refuse(std::int64_t row) const {
  table_.check_row(row, columns_);
  const std::string place = table_.rows->place_of(row);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const ColumnCoding& coding = columns_[i].coding;
    double value = 0;
    typed_[i]->read(row, {&value, 1});
    if (coding.kind != ColumnKind::category && !fits_f32(Scale(columns_[i])(value))) {
      fail<DataError>("{}: {} in column {} is too far from the training rows' mean of {} for f32",
                      place, value, in_quotes(coding.name), coding.mean);
    }
  }
  // What is left is a class.
  const ColumnCoding& coding = columns_[0].coding;
  double value = 0;
  typed_[0]->read(row, {&value, 1});
  const std::string& name = typed_[0]->categories.at(static_cast<std::size_t>(value));
  fail<DataError>("{}: the class {} in column {} is in no training row; {}", place, in_quotes(name),
                  in_quotes(coding.name), suggest(name, coding.categories));
}

}  // namespace covey::data
