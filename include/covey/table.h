#pragma once

#include <string>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/open.h"

namespace covey::data {

/// A table in memory, coded exactly as a CSV file of the same values is. For a trained model it
/// needs no options.
COVEY_API Source from_columns(std::vector<Column> columns, const OpenOptions& options = {});
COVEY_API Source from_frame(Frame frame, const OpenOptions& options = {});

/// Texts in memory, each with the name of its class unless there are no `labels`.
COVEY_API Source from_texts(std::vector<std::string> texts, std::vector<std::string> labels = {},
                            const OpenOptions& options = {});

}  // namespace covey::data
