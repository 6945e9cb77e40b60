#pragma once

// What a source has been through.

#include "data/sample_reader.h"

namespace covey::data {

/// Whether `holds` for `source`'s reader, or for any that it is derived from.
template <class Predicate>
bool any_reader(const Source& source, const Predicate& holds) {
  const auto* derived = dynamic_cast<const DerivedReader*>(&source.reader());
  return holds(source.reader()) || (derived != nullptr && any_reader(derived->inner(), holds));
}

bool is_mapped(const Source& source);
bool has_repeats(const Source& source);

/// Whether a sample is the same each time, transforms aside. A user's function may draw numbers.
inline bool is_steady(const Source& source) {
  return !is_mapped(source) && format_of(source) != kFunctionFormat;
}

inline bool is_handed_over(const Source& source) { return format_of(source).is_handed_over; }

}  // namespace covey::data
