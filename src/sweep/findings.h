#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace covey {

struct Confusion {
  /// "test", "validation" or "training".
  std::string data;
  std::vector<std::string> classes;
  /// By the actual class, and then by the predicted one.
  std::vector<std::vector<std::int64_t>> counts;
};

/// What a run folder gets of the winner, beside the results.
struct Findings {
  std::optional<Confusion> confusion = std::nullopt;
  /// The texts of "diagnostics.json" and "held_out.csv", or "".
  std::string diagnostics = {};
  std::string held_out = {};
  /// If it has groups: the text of "groups.csv", and the JSON that "results.json" has of them.
  std::string groups = {};
  std::string group_summary = {};
};

}  // namespace covey
