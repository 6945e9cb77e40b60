#pragma once

// The recipe for tables: a config that follows from a table's size and its kind of target.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/data_settings.h"

namespace covey::config {

/// How the recipe reads a table, as the start of a config's [data].
inline constexpr std::string_view kRecipeReading = R"([data]
on_error = "skip"
flag_empty = true
calendar = true
embed_above = 64
)";

struct TableFacts {
  enum class Task : std::uint8_t { two_classes, classes, labels, numbers, quantiles };

  Task task;
  std::int64_t rows;
  /// How many columns hold numbers or dates.
  std::int64_t number_columns;
  /// 0 if the user has said what is held out.
  std::int64_t folds;
  /// Whether a target of whole numbers, which a table alone would take for classes, is taken for
  /// numbers.
  bool has_counts = false;
  std::vector<std::string> warnings = {};
};

/// Opens the table. `loss` is the type that the user asks for, or "". Throws if nothing sensible
/// can be learnt from it.
TableFacts facts_of(const DataConfig& config, const std::string& loss);

/// The text of a config, without the table's path and target.
std::string table_recipe(const TableFacts& facts);

}  // namespace covey::config
