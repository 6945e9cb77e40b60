#include "config/item.h"

#include <algorithm>

namespace covey::config {

Item* find(Item& table, std::string_view key) {
  auto* entries = table.as<Table>();
  if (entries == nullptr) return nullptr;
  const auto found = std::ranges::find(*entries, key, &Entry::key);
  return found == entries->end() ? nullptr : &found->item;
}

void erase(Item& table, std::string_view key) {
  if (auto* entries = table.as<Table>())
    std::erase_if(*entries, [&](const Entry& entry) { return entry.key == key; });
}

Item& put(Item& table, std::string_view key, Item item) {
  if (Item* existing = find(table, key)) return *existing = std::move(item);
  return std::get<Table>(table.value).emplace_back(Entry{std::string(key), std::move(item)}).item;
}

}  // namespace covey::config
