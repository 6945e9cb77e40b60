#pragma once

#include <string_view>

namespace covey::data {

/// A way in which samples are stored. Each is a constant beside the code that reads it.
struct Format {
  /// What `Source::format` gives.
  std::string_view name;
  /// The bits of the topics, from "data/options.h", whose options apply to it.
  unsigned topics = 0;
  /// Whether its samples were handed over in memory, and so are in whatever form their maker chose.
  bool is_handed_over = false;

  bool operator==(const Format&) const = default;
};

inline constexpr Format kFunctionFormat{.name = "function", .is_handed_over = true};

}  // namespace covey::data
