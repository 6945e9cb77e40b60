#include "sweep/config/grid.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "sweep/config/layers.h"
#include "sweep/config/toml.h"
#include "sweep/sweep.h"

namespace covey::config {
namespace {

Item& layer_named(Item& layers, const std::string& name, const std::string& origin) {
  name_layers(layers);
  std::vector<std::string> names;
  for (Item& layer : *layers.as<Array>()) {
    const Item* own = find(layer, "name");
    if (own == nullptr || own->as<std::string>() == nullptr) continue;
    if (*own->as<std::string>() == name) return layer;
    names.push_back(*own->as<std::string>());
  }
  fail<ArgumentError>("{}: no layer is named \"{}\"; {}", origin, name, suggest(name, names));
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

void set_key(Item& root, std::string_view key, const Item& value) {
  constexpr std::size_t kMostParts = 64;
  const std::vector<std::string> parts = split(key, '.');
  if (parts.size() > kMostParts)
    fail<ArgumentError>("{}: a key is limited to {} levels", value.origin, kMostParts);
  Item* item = &root;
  for (const std::string& part : parts) {
    if (item->as<std::string>() != nullptr) *item = {Table{{"type", *item}}, item->origin};
    if (item->as<Array>() != nullptr) {
      item = &layer_named(*item, part, value.origin);
    } else if (item->as<Table>() == nullptr) {
      fail<ArgumentError>("{}: in \"{}\", what comes before \"{}\" has no keys", value.origin, key,
                          part);
    } else if (Item* inner = find(*item, part)) {
      item = inner;
    } else {
      item = &put(*item, part, {Table(), value.origin});
    }
  }
  *item = value;
}

Grid::Grid(Item& root) {
  Item* sweep = find(root, "sweep");
  const Item* grid = sweep != nullptr ? find(*sweep, "grid") : nullptr;
  if (grid == nullptr) return;
  if (grid->as<Table>() == nullptr)
    fail<ArgumentError>("{}: sweep.grid must be a table of keys and lists", grid->origin);
  for (const auto& [key, values] : *grid->as<Table>()) add(key, values);
  std::erase_if(*sweep->as<Table>(), [](const Entry& entry) { return entry.key == "grid"; });
}

void Grid::add(const std::string& key, const Item& values) {
  // A dotted key that is not in quotes arrives as nested tables.
  if (const auto* table = values.as<Table>()) {
    for (const auto& [part, inner] : *table) add(fmt::format("{}.{}", key, part), inner);
    return;
  }
  if (values.as<Array>() == nullptr || values.as<Array>()->empty()) {
    fail<ArgumentError>("{}: \"{}\" in [sweep.grid] is {}, but must be a list of one value or more",
                        values.origin, key, inline_text(values));
  }
  if (split(key, '.').front() == "sweep" || key == "format") {
    fail<ArgumentError>("{}: \"{}\" cannot differ between trials", values.origin, key);
  }
  if (std::ranges::find(keys_, key, &Entry::key) != keys_.end()) {
    fail<ArgumentError>("{}: \"{}\" is in [sweep.grid] twice", values.origin, key);
  }
  keys_.push_back({key, values});
}

void Grid::apply(std::string_view assignment, Item& root) {
  constexpr std::string_view kPrefix = "sweep.grid.";
  const std::string origin = fmt::format("--set {}", assignment.substr(0, 80));
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    fail<ArgumentError>("{}: expected KEY=VALUE, such as train.epochs=5", origin);
  std::string key(trimmed(assignment.substr(0, equals)));
  std::erase(key, '"');
  const Item value = parse_value(trimmed(assignment.substr(equals + 1)), origin);

  const bool is_for_grid = key.starts_with(kPrefix);
  if (is_for_grid) key.erase(0, kPrefix.size());
  std::erase_if(keys_, [&](const Entry& entry) { return entry.key == key; });
  if (is_for_grid) return add(key, value);
  set_key(root, key, value);
  assigned_.push_back({key, value});
  if (key == "sweep.grid") keys_ = Grid(root).keys_;
}

std::size_t Grid::size() const {
  std::size_t count = 1;
  for (const auto& [key, values] : keys_) {
    count *= values.as<Array>()->size();
    if (count > kMostTrials)
      fail<ArgumentError>("{}: the grid is over the limit of {} trials", values.origin,
                          with_commas(kMostTrials));
  }
  return count;
}

Item Grid::apply_combination(std::size_t index, Item& root) const {
  Table chosen;
  std::size_t stride = size();
  for (const auto& [key, values] : keys_) {
    const Array& list = *values.as<Array>();
    stride /= list.size();
    chosen.push_back({key, list[index / stride % list.size()]});
  }
  // "train.optimizer" must be set before "train.optimizer.momentum", or it would undo that.
  Table outer_first = chosen;
  std::ranges::copy_if(assigned_, std::back_inserter(outer_first), [&](const Entry& entry) {
    return std::ranges::any_of(
        chosen, [&](const Entry& outer) { return entry.key.starts_with(outer.key + "."); });
  });
  std::ranges::stable_sort(outer_first, {},
                           [](const Entry& entry) { return std::ranges::count(entry.key, '.'); });
  for (const auto& [key, value] : outer_first) set_key(root, key, value);
  return {chosen};
}

}  // namespace covey::config
