#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bounds.h"
#include "base/names.h"
#include "config/item.h"

namespace covey::config {

/// Reads one table of a config, and writes each default that it uses into it, so that afterwards
/// the table is complete. Errors name the line. A key without a `fallback` is required, but is only
/// missed in `finish`, after unknown keys, since it is usually among those, misspelt.
///
/// Adding a default moves the table's items, so none may be held across a call.
class Section {
 public:
  /// `place` is as messages have it: "in [train]".
  Section(Item& table, std::string place);

  /// A section for a key that takes a name or a table with a "type". A name is made into such a
  /// table.
  static Section typed(Item& item, std::string place);

  const std::string& origin() const { return table_.origin; }

  /// The place of the table under one of its keys: "in train.optimizer".
  std::string place_of(std::string_view key) const;

  /// Null if it is absent.
  Item* optional(std::string_view key);
  Item* required(std::string_view key);
  Item& with_default(std::string_view key, Item fallback);

  std::int64_t integer(std::string_view key, std::optional<std::int64_t> fallback,
                       const Bounds& bounds);
  double number(std::string_view key, std::optional<double> fallback, const Bounds& bounds);
  bool flag(std::string_view key, bool fallback);
  std::string text(std::string_view key, std::optional<std::string> fallback);

  template <class Choice, std::size_t Count>
  Choice choice(std::string_view key, const Names<Choice, Count>& names,
                const std::string& fallback) {
    const std::string name = text(key, fallback);
    return at_place(optional(key)->origin, [&] { return choose(names, key, name); });
  }

  /// These read an item that was found under `key`, or within it.
  std::int64_t integer_of(const Item& item, std::string_view key, const Bounds& bounds) const;
  double number_of(const Item& item, std::string_view key, const Bounds& bounds) const;
  std::string text_of(const Item& item, std::string_view key) const;
  Array& array_of(Item& item, std::string_view key) const;
  [[noreturn]] void refuse(const Item& item, std::string_view key, std::string_view expected) const;

  /// Throws for a key that nothing asked for, or a required one that is absent.
  void finish() const;

 private:
  template <class T>
  Item* lookup(std::string_view key, const std::optional<T>& fallback) {
    return fallback ? &with_default(key, {*fallback}) : required(key);
  }

  Item& table_;
  std::string place_;
  std::vector<std::string> known_;
  std::vector<std::string> missing_;
};

}  // namespace covey::config
