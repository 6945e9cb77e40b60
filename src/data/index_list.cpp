#include "data/index_list.h"

#include <algorithm>

#include "base/random.h"

namespace covey::data {

IndexList::IndexList(const Indices& indices) {
  reserve(std::ssize(indices));
  for (const std::int64_t index : indices) push_back(index);
}

IndexList IndexList::counting(std::int64_t count, IndexList spent) {
  spent.high_bits_.clear();
  spent.low_bits_.resize(count);
  for (std::int64_t index = 0; index < count; ++index) spent.set(index, index);
  return spent;
}

Indices IndexList::slice(std::int64_t first, std::int64_t count) const {
  Indices part(std::clamp<std::int64_t>(size() - first, 0, count));
  for (std::int64_t& index : part) index = (*this)[first++];
  return part;
}

void IndexList::push_back(std::int64_t index) {
  low_bits_.emplace_back();
  set(size() - 1, index);
}

void IndexList::set(std::int64_t place, std::int64_t index) {
  low_bits_[place] = static_cast<std::uint32_t>(index);
  if (high_bits_.empty() && low_bits_[place] == index) return;
  high_bits_.resize(low_bits_.size());
  high_bits_[place] = static_cast<std::int32_t>(index >> 32);
}

void IndexList::shuffle(std::uint64_t key) {
  covey::shuffle(low_bits_, key);
  covey::shuffle(high_bits_, key);
}

}  // namespace covey::data
