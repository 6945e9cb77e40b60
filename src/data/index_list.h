#pragma once

#include <cstdint>
#include <vector>

namespace covey::data {

using Indices = std::vector<std::int64_t>;

/// Indices of samples, in four bytes each unless one of them needs more. It is for lists as long as
/// a source, which are all the memory that streamed data takes.
class IndexList {
 public:
  IndexList() = default;
  explicit IndexList(const Indices& indices);

  /// From 0 up to `count`, in the memory of `spent`.
  static IndexList counting(std::int64_t count, IndexList spent = {});

  std::int64_t size() const { return std::ssize(low_bits_); }
  bool empty() const { return low_bits_.empty(); }

  std::int64_t operator[](std::int64_t place) const {
    return (high_bits_.empty() ? 0 : std::int64_t{high_bits_[place]} << 32) + low_bits_[place];
  }

  /// Those from `first` on: `count` of them, or as many as there are.
  Indices slice(std::int64_t first, std::int64_t count) const;
  Indices all() const { return slice(0, size()); }

  void reserve(std::int64_t count) { low_bits_.reserve(count); }
  void push_back(std::int64_t index);
  void set(std::int64_t place, std::int64_t index);

  /// As `covey::shuffle` does.
  void shuffle(std::uint64_t key);

 private:
  std::vector<std::uint32_t> low_bits_;
  /// Empty while all are zero.
  std::vector<std::int32_t> high_bits_;
};

}  // namespace covey::data
