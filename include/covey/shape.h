#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "covey/export.h"

namespace covey {

/// A size that is left open until a run, such as the number of rows in a batch.
inline constexpr std::int64_t kAny = -1;

/// The most axes that a shape can have.
inline constexpr int kMaxRank = 8;

/// The sizes of a tensor's axes, outermost first. A plain value; the default is a scalar's.
class COVEY_API Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes);
  explicit Shape(std::span<const std::int64_t> sizes);

  int rank() const { return rank_; }

  /// The size of `axis`. A negative axis counts from the end.
  std::int64_t operator[](int axis) const;

  /// Whether no size is `kAny`.
  bool is_known() const;

  /// The number of elements, or `kAny` if a size is open.
  std::int64_t size() const;

  /// A copy in which `axis` has another size.
  Shape with(int axis, std::int64_t size) const;

  /// The axes from `first` up to but not including `last`.
  Shape slice(int first, int last = kMaxRank) const;

  /// This shape's axes followed by those of `other`.
  Shape joined(const Shape& other) const;

  const std::int64_t* begin() const { return sizes_.data(); }
  const std::int64_t* end() const { return sizes_.data() + rank_; }

  bool operator==(const Shape& other) const = default;

 private:
  void append(std::int64_t size);

  std::array<std::int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

/// The shape as "[?, 28, 28]", where "?" is an open size.
COVEY_API std::string to_string(const Shape& shape);

}  // namespace covey
