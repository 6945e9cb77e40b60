#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/item.h"
#include "covey/search.h"

namespace covey::config {

/// Equal for values that mean the same, such as 1 and 1.0.
std::string canonical_text(const Item& item);

/// Puts `value` at a dotted key, in which a layer goes by its name. Tables on the way are made as
/// needed, and a name such as optimizer = "sgd" becomes a table with that type.
void set_key(Item& root, std::string_view key, const Item& value);

/// The key and the value of "key=value".
Entry parse_assignment(std::string_view assignment);

/// The keys of [sweep.grid], each with its list of values; those of [sweep.random], each with a
/// list or a distribution; and the whole settings of [[sweep.portfolio]].
class Space {
 public:
  /// Takes all three out of `root`.
  explicit Space(Item& root);

  /// Sets a key in `root`, which takes it out of the search; or in the grid or the random search.
  void apply(Entry assignment, Item& root);

  /// Puts all three back.
  void restore(Item& root) const;

  const Table& grid() const { return grid_; }
  const Table& random() const { return random_; }

  /// Of the grid, for each setting of the portfolio: 1 for no keys.
  std::size_t grid_size() const;

  /// Those of [sweep.random]. A choice is of the positions in its list.
  Search::Space distributions() const;

  /// The first `most` settings for one draw from those: the whole grid with its values.
  std::vector<Item> settings_for(const Settings& draw, std::size_t most) const;

  /// A table for each setting: the whole grid, its last key changing fastest, for each of the
  /// portfolio's, for one draw after another. There are `most` at most.
  std::vector<Item> settings(std::size_t most, std::int64_t seed) const;

  /// Puts a setting's values into `root`.
  void apply_setting(const Item& setting, Item& root) const;

  /// A warning for each key of `root` that all settings of the portfolio replace.
  std::vector<std::string> overridden_in(Item& root) const;

  /// What tells the setting from the others: its values, or for those of the portfolio its name.
  Item labels_of(Item setting) const;

 private:
  void take_portfolio(const Item& list);
  void refuse_twice(const std::string& key, const std::string& origin) const;
  void take_tables(Item& root);
  void add(const std::string& key, const Item& values, bool is_random);

  Table grid_;
  Table random_;
  /// Each has dotted keys, and may have a "name".
  std::vector<Table> portfolio_;
  /// What `apply` has set, which must be set again where a setting replaces what holds it.
  Table assigned_;
};

}  // namespace covey::config
