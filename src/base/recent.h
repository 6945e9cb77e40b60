#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace covey {

/// A map that forgets the entry used longest ago when it would grow past its capacity.
template <class Key, class Item>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// The item for `key`, from `make()` if there is none. It lasts until the next call.
  template <class Make>
  Item& find_or_make(const Key& key, const Make& make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      Entry entry{make(), 0};
      if (entries_.size() >= capacity_) {
        entries_.erase(std::ranges::min_element(entries_, {},
                                                [](const auto& each) { return each.second.used; }));
      }
      found = entries_.emplace(key, std::move(entry)).first;
    }
    found->second.used = ++clock_;
    return found->second.item;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Item item;
    std::uint64_t used;
  };

  std::size_t capacity_;
  std::map<Key, Entry> entries_;
  std::uint64_t clock_ = 0;
};

}  // namespace covey
