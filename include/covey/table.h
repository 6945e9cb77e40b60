#pragma once

#include <string>
#include <variant>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/open.h"

namespace covey::data {

struct Column {
  std::string name;
  /// Numbers, of which NaN is empty; or UTF-8 text, which is read as the cells of a file are.
  std::variant<std::vector<double>, std::vector<std::string>> values;
};

/// A table in memory, coded exactly as a CSV file of the same values is. For a trained model it
/// needs no options.
COVEY_API Source from_columns(std::vector<Column> columns, const OpenOptions& options = {});

/// Texts in memory, each with the name of its class unless there are no `labels`.
COVEY_API Source from_texts(std::vector<std::string> texts, std::vector<std::string> labels = {},
                            const OpenOptions& options = {});

}  // namespace covey::data
