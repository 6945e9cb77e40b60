#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/item.h"

namespace covey::config {

/// Equal for values that mean the same, such as 1 and 1.0.
std::string canonical_text(const Item& item);

/// Puts `value` at a dotted key, in which a layer goes by its name. Tables on the way are made as
/// needed, and a name such as optimizer = "sgd" becomes a table with that type.
void set_key(Item& root, std::string_view key, const Item& value);

/// The keys of [sweep.grid], each with its list of values, and of [sweep.random], each with a list
/// or a distribution.
class Space {
 public:
  /// Takes both tables out of `root`.
  explicit Space(Item& root);

  /// Applies "key=value" to `root`, where it takes the key out of the search, or to either table.
  void apply(std::string_view assignment, Item& root);

  const Table& grid() const { return grid_; }
  const Table& random() const { return random_; }

  /// Of the grid: 1 for no keys.
  std::size_t grid_size() const;

  /// A table for each setting: the whole grid, its last key changing fastest, for one draw after
  /// another. There are `most` at most.
  std::vector<Item> settings(std::size_t most, std::int64_t seed) const;

  /// Puts a setting's values into `root`.
  void apply_setting(const Item& setting, Item& root) const;

 private:
  void take_tables(Item& root);
  void add(const std::string& key, const Item& values, bool is_random);

  Table grid_;
  Table random_;
  /// What `apply` has set, which must be set again where a setting replaces what holds it.
  Table assigned_;
};

}  // namespace covey::config
