#include "config/section.h"

#include <algorithm>
#include <cmath>

#include "config/toml.h"

namespace covey::config {
namespace {

std::string brief(const Item& item) {
  if (item.as<Table>() != nullptr) return "a table";
  const std::string text = inline_text(item);
  return text.size() > 60 && item.as<Array>() != nullptr ? "a list" : text;
}

}  // namespace

Section::Section(Item& table, std::string place) : table_(table), place_(std::move(place)) {
  if (table.as<Table>() == nullptr)
    fail<ArgumentError>("{}: expected keys {}, but found {}", table.origin, place_, brief(table));
}

Section Section::typed(Item& item, std::string place) {
  if (item.as<std::string>() != nullptr) item = {Table{{"type", item}}, item.origin};
  return {item, std::move(place)};
}

std::string Section::place_of(std::string_view key) const {
  if (!place_.starts_with("in [")) return fmt::format("in {}", key);
  return fmt::format("in {}.{}", place_.substr(4, place_.size() - 5), key);
}

Item* Section::optional(std::string_view key) {
  if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
  return find(table_, key);
}

Item* Section::required(std::string_view key) {
  Item* item = optional(key);
  if (item == nullptr) missing_.emplace_back(key);
  return item;
}

Item& Section::with_default(std::string_view key, Item fallback) {
  if (Item* item = optional(key)) return *item;
  fallback.origin = origin();
  return put(table_, key, std::move(fallback));
}

std::int64_t Section::integer(std::string_view key, std::optional<std::int64_t> fallback,
                              const Bounds& bounds) {
  const Item* item = lookup(key, fallback);
  return item == nullptr ? 0 : integer_of(*item, key, bounds);
}

double Section::number(std::string_view key, std::optional<double> fallback, const Bounds& bounds) {
  const Item* item = lookup(key, fallback);
  return item == nullptr ? 0 : number_of(*item, key, bounds);
}

bool Section::flag(std::string_view key, bool fallback) {
  const Item& item = with_default(key, {fallback});
  if (item.as<bool>() == nullptr) refuse(item, key, "true or false");
  return *item.as<bool>();
}

std::string Section::text(std::string_view key, std::optional<std::string> fallback) {
  const Item* item = lookup(key, fallback);
  return item == nullptr ? "" : text_of(*item, key);
}

std::int64_t Section::integer_of(const Item& item, std::string_view key,
                                 const Bounds& bounds) const {
  const auto* real = item.as<double>();
  const bool is_whole_real =
      real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p53;
  if (item.as<std::int64_t>() == nullptr && !is_whole_real) refuse(item, key, "a whole number");
  number_of(item, key, bounds);
  return is_whole_real ? static_cast<std::int64_t>(*real) : *item.as<std::int64_t>();
}

double Section::number_of(const Item& item, std::string_view key, const Bounds& bounds) const {
  const auto* whole = item.as<std::int64_t>();
  if (whole == nullptr && item.as<double>() == nullptr) refuse(item, key, "a number");
  const double number = whole != nullptr ? static_cast<double>(*whole) : *item.as<double>();
  bounds.check(fmt::format("{}: {} {}", item.origin, key, place_), number);
  return number;
}

std::string Section::text_of(const Item& item, std::string_view key) const {
  if (item.as<std::string>() == nullptr) refuse(item, key, "text in quotes");
  return *item.as<std::string>();
}

Array& Section::array_of(Item& item, std::string_view key) const {
  if (item.as<Array>() == nullptr) refuse(item, key, "a list in [brackets]");
  return *item.as<Array>();
}

void Section::refuse(const Item& item, std::string_view key, std::string_view expected) const {
  fail<ArgumentError>("{}: {} {} is {}, but must be {}", item.origin, key, place_, brief(item),
                      expected);
}

void Section::finish() const {
  for (const auto& [key, item] : *table_.as<Table>()) {
    if (std::ranges::find(known_, key) == known_.end()) {
      fail<ArgumentError>("{}: unknown key \"{}\" {}; {}", item.origin, key, place_,
                          suggest(key, known_));
    }
  }
  if (!missing_.empty())
    fail<ArgumentError>("{}: the key \"{}\" is missing {}", origin(), missing_.front(), place_);
}

}  // namespace covey::config
