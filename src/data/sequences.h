#pragma once

// Fields whose samples differ in length.

#include <memory>

#include "data/feed.h"

namespace covey::data {

inline bool is_sequence(const Field& field) {
  return field.dtype != DType::u8 && field.shape.rank() > 0 && field.shape[0] == kAny &&
         field.shape.slice(1).is_known();
}

bool has_sequences(const Source& source);

/// The least of a few sizes for a time axis that holds `length` steps. Each is a plan to compile.
std::int64_t padded_length(std::int64_t length);

/// Of each sample, that of its longest sequence.
Indices lengths_of(const Source& source, const Pool* pool = nullptr);

/// `read_samples`, where some of the fields are sequences.
NamedTensors read_padded_samples(const Source& source, std::span<const Visit> visits,
                                 const std::vector<std::string>& names, const Pool* pool);

/// Fills a feed with the `fields`, each sequence padded to `steps`, and after them with a column
/// that holds the sample's length as an `std::int64_t`.
std::unique_ptr<Stage> padding_stage(std::vector<Field> fields, std::int64_t steps);

}  // namespace covey::data
