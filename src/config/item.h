#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace covey::config {

struct Item;
struct Entry;

using Array = std::vector<Item>;
/// In the order of the file.
using Table = std::vector<Entry>;

/// A value of a config, and where it came from.
struct Item {
  std::variant<bool, std::int64_t, double, std::string, Array, Table> value;
  /// Such as "sweep.toml:14".
  std::string origin = {};

  template <class T>
  T* as() {
    return std::get_if<T>(&value);
  }
  template <class T>
  const T* as() const {
    return std::get_if<T>(&value);
  }
};

struct Entry {
  std::string key;
  Item item;
};

/// Null if `table` is no table, or lacks the key.
Item* find(Item& table, std::string_view key);

/// Takes the key out, if `table` is a table that has it.
void erase(Item& table, std::string_view key);

/// Replaces the key's item, or adds one at the end.
Item& put(Item& table, std::string_view key, Item item);

}  // namespace covey::config
