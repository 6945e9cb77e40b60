#include "config/space.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "config/layers.h"
#include "config/option_reader.h"
#include "config/toml.h"
#include "covey/search.h"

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

/// Unlike a table that a dotted key without quotes makes, it has a type that is no list.
bool is_distribution(Item item) {
  const Item* type = find(item, "type");
  return type != nullptr ? type->as<std::string>() != nullptr
                         : find(item, "low") != nullptr || find(item, "high") != nullptr;
}

/// A choice is of the positions in its list.
search::Distribution read_distribution(const std::string& key, Item item) {
  if (const auto* list = item.as<Array>()) {
    search::Choice positions;
    for (std::int64_t position = 0; position < std::ssize(*list); ++position)
      positions.emplace_back(position);
    return positions;
  }
  Section section(item, fmt::format("of \"{}\" in [sweep.random]", key));
  search::Distribution distribution = search::Uniform();
  read_typed(section, distribution);
  at_place(item.origin, [&] { search::random({{key, distribution}}, 1); });
  return distribution;
}

/// A dotted key that is not in quotes arrives as nested tables. One with a type is a value.
void add_dotted(const std::string& key, Item item, Table& keys) {
  if (item.as<Table>() == nullptr || find(item, "type") != nullptr)
    return keys.push_back({key, item});
  for (const auto& [part, inner] : *item.as<Table>())
    add_dotted(fmt::format("{}.{}", key, part), inner, keys);
}

/// Sets a key such as "model.layers.out.units" in each setting that has a value for what holds it.
/// Returns whether all of them have.
bool set_within(std::vector<Table>& settings, const Entry& assignment) {
  std::size_t count = 0;
  for (Table& keys : settings) {
    for (auto& [outer, value] : keys) {
      if (!assignment.key.starts_with(outer + ".")) continue;
      set_key(value, assignment.key.substr(outer.size() + 1), assignment.item);
      ++count;
      break;
    }
  }
  return count > 0 && count == settings.size();
}

void require_sweepable(const std::string& key, const std::string& origin) {
  if (split(key, '.').front() == "sweep" || key == "format")
    fail<ArgumentError>("{}: \"{}\" cannot differ between trials", origin, key);
}

Item drawn_item(const Item& values, const Setting& drawn) {
  if (const auto* list = values.as<Array>()) return (*list)[std::get<std::int64_t>(drawn)];
  return std::visit([&](const auto& value) { return Item{value, values.origin}; }, drawn);
}

}  // namespace

std::string canonical_text(const Item& item) {
  std::vector<std::string> parts;
  if (const auto* list = item.as<Array>()) {
    for (const Item& each : *list) parts.push_back(canonical_text(each));
    return "[" + join(parts) + "]";
  }
  if (const auto* table = item.as<Table>()) {
    for (const auto& [key, each] : *table) parts.push_back(key + " = " + canonical_text(each));
    std::ranges::sort(parts);
    return "{ " + join(parts) + " }";
  }
  const auto* real = item.as<double>();
  const bool is_whole = real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p53;
  return inline_text(is_whole ? Item{static_cast<std::int64_t>(*real)} : item);
}

void set_key(Item& root, std::string_view key, const Item& value) {
  constexpr std::size_t kMostParts = 64;
  const std::vector<std::string> parts = split(key, '.');
  if (parts.size() > kMostParts)
    fail<ArgumentError>("{}: a key is limited to {} levels", value.origin, kMostParts);
  Item* item = &root;
  for (const std::string& part : parts) {
    if (item->as<std::string>() != nullptr) *item = {Table{{"type", *item}}, item->origin};
    // As in lora = true, which stands for a table's defaults.
    if (item->as<bool>() != nullptr && *item->as<bool>()) item->value = Table();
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

Space::Space(Item& root) { take_tables(root); }

void Space::take_tables(Item& root) {
  Item* sweep = find(root, "sweep");
  for (const std::string_view name : {"grid", "random"}) {
    const Item* table = sweep != nullptr ? find(*sweep, name) : nullptr;
    if (table == nullptr) continue;
    if (table->as<Table>() == nullptr)
      fail<ArgumentError>("{}: sweep.{} must be a table of keys and lists", table->origin, name);
    (name == "random" ? random_ : grid_).clear();
    for (const auto& [key, values] : *table->as<Table>()) add(key, values, name == "random");
    erase(*sweep, name);
  }
  if (const Item* list = sweep != nullptr ? find(*sweep, "portfolio") : nullptr) {
    take_portfolio(*list);
    erase(*sweep, "portfolio");
  }
}

void Space::take_portfolio(const Item& list) {
  const auto is_table = [](const Item& item) { return item.as<Table>() != nullptr; };
  if (list.as<Array>() == nullptr || !std::ranges::all_of(*list.as<Array>(), is_table))
    fail<ArgumentError>("{}: sweep.portfolio must be a list of tables of keys", list.origin);
  portfolio_.clear();
  std::vector<Table> settings;
  for (const Item& setting : *list.as<Array>()) {
    Table& keys = settings.emplace_back();
    for (const auto& [key, value] : *setting.as<Table>()) add_dotted(key, value, keys);
    for (const auto& [key, value] : keys) {
      if (key == "name" && value.as<std::string>() == nullptr)
        fail<ArgumentError>("{}: a setting's name must be text", value.origin);
      if (key == "device")
        fail<ArgumentError>("{}: the device cannot be swept; all trials of a run share one",
                            value.origin);
      require_sweepable(key, value.origin);
      refuse_twice(key, value.origin);
    }
  }
  portfolio_ = std::move(settings);
}

void Space::refuse_twice(const std::string& key, const std::string& origin) const {
  const auto has_it = [&](const Table& keys) {
    return std::ranges::count(keys, key, &Entry::key) > 0;
  };
  if (has_it(grid_) || has_it(random_) || std::ranges::any_of(portfolio_, has_it))
    fail<ArgumentError>("{}: \"{}\" is in the search twice", origin, key);
}

void Space::restore(Item& root) const {
  Array portfolio;
  for (const Table& setting : portfolio_) portfolio.push_back({setting, root.origin});
  if (!grid_.empty()) set_key(root, "sweep.grid", {grid_, root.origin});
  if (!random_.empty()) set_key(root, "sweep.random", {random_, root.origin});
  if (!portfolio.empty()) set_key(root, "sweep.portfolio", {portfolio, root.origin});
}

void Space::add(const std::string& key, const Item& values, bool is_random) {
  const std::string_view place = is_random ? "[sweep.random]" : "[sweep.grid]";
  const bool is_drawn = is_random && is_distribution(values);
  // A dotted key that is not in quotes arrives as nested tables.
  if (const auto* table = values.as<Table>(); table != nullptr && !is_drawn) {
    for (const auto& [part, inner] : *table) add(fmt::format("{}.{}", key, part), inner, is_random);
    return;
  }
  if (!is_drawn && (values.as<Array>() == nullptr || values.as<Array>()->empty())) {
    fail<ArgumentError>(
        "{}: \"{}\" in {} is {}, but must be a list of one value or more{}", values.origin, key,
        place, inline_text(values),
        is_random ? R"(, or such as { type = "log_uniform", low = 1e-4, high = 0.1 })" : "");
  }
  require_sweepable(key, values.origin);
  refuse_twice(key, values.origin);
  Item& added = (is_random ? random_ : grid_).emplace_back(Entry{key, values}).item;
  if (is_drawn) return;
  std::set<std::string> seen;
  std::erase_if(*added.as<Array>(),
                [&](const Item& value) { return !seen.insert(canonical_text(value)).second; });
}

Entry parse_assignment(std::string_view assignment) {
  const std::string origin = fmt::format("--set {}", assignment.substr(0, 80));
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    fail<ArgumentError>("{}: expected KEY=VALUE, such as train.epochs=5", origin);
  std::string key(trimmed(assignment.substr(0, equals)));
  std::erase(key, '"');
  return {key, parse_value(trimmed(assignment.substr(equals + 1)), origin)};
}

void Space::apply(Entry assignment, Item& root) {
  std::string& key = assignment.key;
  const Item& value = assignment.item;
  const bool is_random = key.starts_with("sweep.random.");
  const bool is_swept = is_random || key.starts_with("sweep.grid.");
  if (is_swept) key.erase(0, key.find('.', key.find('.') + 1) + 1);
  for (Table* keys : {&grid_, &random_})
    std::erase_if(*keys, [&](const Entry& entry) { return entry.key == key; });
  for (Table& keys : portfolio_)
    std::erase_if(keys, [&](const Entry& entry) {
      return entry.key == key || entry.key.starts_with(key + ".");
    });
  if (is_swept) return add(key, value, is_random);
  if (set_within(portfolio_, assignment)) return;
  set_key(root, key, value);
  assigned_.push_back({key, value});
  take_tables(root);
}

std::size_t Space::grid_size() const {
  std::size_t count = std::max<std::size_t>(portfolio_.size(), 1);
  for (const auto& [key, values] : grid_) {
    count *= values.as<Array>()->size();
    if (count > kMostTrials)
      fail<ArgumentError>("{}: the grid is over the limit of {} trials", values.origin,
                          with_commas(kMostTrials));
  }
  return count;
}

Search::Space Space::distributions() const {
  Search::Space all;
  for (const auto& [key, values] : random_) all[key] = read_distribution(key, values);
  return all;
}

std::vector<Item> Space::settings_for(const Settings& draw, std::size_t most) const {
  const std::size_t combinations = grid_size();
  std::vector<Item> all;
  for (std::size_t index = 0; index < std::min(combinations, most); ++index) {
    Table chosen;
    std::size_t stride = combinations / std::max<std::size_t>(portfolio_.size(), 1);
    if (!portfolio_.empty()) chosen = portfolio_[index / stride];
    for (const auto& [key, values] : grid_) {
      const Array& list = *values.as<Array>();
      stride /= list.size();
      chosen.push_back({key, list[index / stride % list.size()]});
    }
    for (const auto& [key, values] : random_)
      chosen.push_back({key, drawn_item(values, draw.at(key))});
    all.push_back({chosen});
  }
  return all;
}

std::vector<Item> Space::settings(std::size_t most, std::int64_t seed) const {
  std::vector<Item> all;
  for (const Settings& draw :
       search::random(distributions(), static_cast<std::int64_t>(most), seed))
    std::ranges::move(settings_for(draw, most - all.size()), std::back_inserter(all));
  return all;
}

void Space::apply_setting(const Item& setting, Item& root) const {
  const Table& chosen = *setting.as<Table>();
  // "train.optimizer" must be set before "train.optimizer.momentum", or it would undo that.
  Table outer_first = chosen;
  if (!portfolio_.empty())
    std::erase_if(outer_first, [](const Entry& entry) { return entry.key == "name"; });
  std::ranges::copy_if(assigned_, std::back_inserter(outer_first), [&](const Entry& entry) {
    return std::ranges::any_of(
        chosen, [&](const Entry& outer) { return entry.key.starts_with(outer.key + "."); });
  });
  std::ranges::stable_sort(outer_first, {},
                           [](const Entry& entry) { return std::ranges::count(entry.key, '.'); });
  for (const auto& [key, value] : outer_first) set_key(root, key, value);
}

std::vector<std::string> Space::overridden_in(Item& root) const {
  std::vector<std::string> warnings;
  if (portfolio_.empty()) return warnings;
  for (const Entry& entry : portfolio_.front()) {
    Item* item = &root;
    for (const std::string& part : split(entry.key, '.'))
      item = item != nullptr ? find(*item, part) : nullptr;
    const auto has_it = [&](const Table& keys) {
      return std::ranges::count(keys, entry.key, &Entry::key) > 0;
    };
    if (item == nullptr || !std::ranges::all_of(portfolio_, has_it)) continue;
    warnings.push_back(fmt::format(
        "{}: {} has no effect, since every setting of sweep.portfolio has its own; change those",
        item->origin, entry.key));
  }
  return warnings;
}

Item Space::labels_of(Item setting) const {
  if (portfolio_.empty() || find(setting, "name") == nullptr) return setting;
  for (const Table& keys : portfolio_) {
    for (const Entry& entry : keys) {
      if (entry.key != "name") erase(setting, entry.key);
    }
  }
  return setting;
}

}  // namespace covey::config
