#pragma once

// Samples as the records of each format.

#include <string>
#include <string_view>
#include <vector>

#include "data/sample_reader.h"

namespace covey::data {

/// These throw an `ArgumentError` that says what the format cannot hold.
void require_fit_for_datums(const std::vector<Field>& fields);
void require_fit_for_examples(const std::vector<Field>& fields);

/// Images whose sizes differ become files, and the rest bare values. Image files are decoded all
/// the same, so that a damaged one is found now. `manifest` is empty but for the first record.
std::string pack_datum(const std::vector<Field>& fields, const Sample& sample,
                       std::string_view manifest);
std::string pack_example(const std::vector<Field>& fields, const Sample& sample,
                         std::string_view manifest);

}  // namespace covey::data
