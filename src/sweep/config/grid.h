#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sweep/config/item.h"

namespace covey::config {

/// Puts `value` at a dotted key, in which a layer goes by its name. Tables on the way are made as
/// needed, and a name such as optimizer = "sgd" becomes a table with that type.
void set_key(Item& root, std::string_view key, const Item& value);

/// The keys of [sweep.grid], each with its list of values.
class Grid {
 public:
  /// Takes the grid out of `root`.
  explicit Grid(Item& root);

  /// Applies "key=value" to `root`, where it takes the key out of the grid, or to the grid itself.
  void apply(std::string_view assignment, Item& root);

  /// How many combinations there are: 1 for no keys.
  std::size_t size() const;

  /// A table of one combination's values, which are also put into `root`. The last key changes
  /// fastest.
  Item apply_combination(std::size_t index, Item& root) const;

 private:
  void add(const std::string& key, const Item& values);

  Table keys_;
  /// What `apply` has set, which must be set again where a combination replaces what holds it.
  Table assigned_;
};

}  // namespace covey::config
