#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace covey::data {

/// Indices of samples, in four bytes each unless one of them needs more.
class IndexList {
 public:
  explicit IndexList(std::span<const std::int64_t> indices) : low_bits_(indices.size()) {
    for (std::size_t place = 0; place < indices.size(); ++place) {
      low_bits_[place] = static_cast<std::uint32_t>(indices[place]);
      if (low_bits_[place] == indices[place]) continue;
      high_bits_.resize(indices.size());
      high_bits_[place] = static_cast<std::int32_t>(indices[place] >> 32);
    }
  }

  std::int64_t size() const { return std::ssize(low_bits_); }

  std::int64_t operator[](std::int64_t place) const {
    return (high_bits_.empty() ? 0 : std::int64_t{high_bits_[place]} << 32) + low_bits_[place];
  }

 private:
  std::vector<std::uint32_t> low_bits_;
  std::vector<std::int32_t> high_bits_;
};

}  // namespace covey::data
