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

/// A target stays in its own units, and has nothing to stand for an empty cell.
std::vector<NumberPart> parts_of(const BoundColumn& column) {
  if (column.is_target) return {{.knots = {0, 1}, .filling = NAN}};
  return column.coding.all_parts();
}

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
  std::int32_t ids = 0;
  for (const BoundColumn& column : columns) {
    const std::size_t index = places.size();
    const ColumnCoding& coding = column.coding;
    places.push_back(places_in_coding(column, *typed_[index]));
    if (coding.kind != ColumnKind::category) {
      for (const NumberPart& part : parts_of(column)) slots_.push_back({index, part, part.width()});
    } else {
      slots_.push_back({index, std::nullopt, column.is_target ? 1 : coding.width()});
    }
    if (!coding.is_embedded) continue;
    slots_.back().first_id = ids;
    ids += static_cast<std::int32_t>(coding.places());
  }
  for (const Slot& slot : slots_) {
    width_ += slot.width;
    const bool is_class = columns_[slot.column].is_target;
    is_plain_ = is_plain_ && (slot.part ? slot.part->kind != NumberPart::Kind::bins : is_class);
  }
  is_plain_ = is_plain_ && width_ == std::ssize(slots_);
  const std::int64_t cells = std::ssize(slots_);
  const Pieces blocks = blocks_of(slots_.size(), std::ssize(is_bad_));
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
  const std::size_t stride = slots_.size();
  block.cells.resize(count * stride);
  block.bad_rows.clear();
  std::vector<double> values(count);
  for (std::size_t i = 0; i < stride; ++i) {
    const auto& [index, part, width, first_id] = slots_[i];
    const BoundColumn& column = columns_[index];
    typed_[index]->read(first, values);
    float* cells = &block.cells[i];
    if (!part) {
      const auto others = static_cast<std::int32_t>(column.coding.categories.size());
      for (std::int64_t row = 0; row < count; ++row) {
        const std::int32_t place = place_for(values[row], places[index]);
        if (place == kNoPlace && column.is_target) block.bad_rows.push_back(first + row);
        cells[row * stride] = std::bit_cast<float>(place == kNoPlace ? others : place);
      }
      continue;
    }
    part->pack(values);
    for (std::int64_t row = 0; row < count; ++row) {
      if (!fits_f32(values[row])) block.bad_rows.push_back(first + row);
      cells[row * stride] = fits_f32(values[row]) ? static_cast<float>(values[row]) : 0;
    }
  }
}

bool CodedRows::is_of(std::span<const BoundColumn> columns) const {
  return std::ranges::equal(columns, columns_, [](const auto& one, const auto& other) {
    return one.coding == other.coding && one.is_from_elsewhere == other.is_from_elsewhere &&
           are_parsed_alike(one, other);
  });
}

void CodedRows::read(std::int64_t row, std::byte* numbers, std::byte* ids) const {
  if (is_bad_[row]) refuse(row);
  std::vector<float> unwanted(numbers == nullptr ? width_ : 0);
  float* x = numbers == nullptr ? unwanted.data() : reinterpret_cast<float*>(numbers);
  // The record goes to the end of the room, so that each cell is read before it is written over.
  const std::span record(x + width_ - slots_.size(), slots_.size());
  records_.read(row * static_cast<std::int64_t>(record.size_bytes()),
                std::as_writable_bytes(record));
  if (!is_plain_) spread(x, reinterpret_cast<std::int32_t*>(ids));
}

void CodedRows::spread(float* x, std::int32_t* ids) const {
  const float* record = x + width_ - slots_.size();
  for (const auto& [column, part, width, first_id] : slots_) {
    const float cell = *record++;
    const auto place = std::bit_cast<std::int32_t>(cell);
    if (part) {
      part->unpack(cell, x);
    } else if (first_id) {
      *x = place == std::ssize(columns_[column].coding.categories) ? 1 : 0;
      if (ids != nullptr) *ids++ = *first_id + place;
    } else {
      std::fill_n(x, width, 0.0F);
      x[place] = 1;
    }
    x += width;
  }
}

void CodedRows::refuse(std::int64_t row) const {
  table_.check_row(row, columns_);
  const std::string place = table_.rows->place_of(row);
  for (const Slot& slot : slots_) {
    const ColumnCoding& coding = columns_[slot.column].coding;
    double value = 0;
    typed_[slot.column]->read(row, {&value, 1});
    double packed = value;
    if (slot.part) slot.part->pack({&packed, 1});
    if (slot.part && !fits_f32(packed)) {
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
