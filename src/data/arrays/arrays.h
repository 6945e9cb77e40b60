#pragma once

// Arrays in memory as a source.

#include <string>
#include <vector>

#include "covey/data.h"
#include "data/format.h"

namespace covey::data {

inline constexpr Format kArraysFormat{.name = "arrays", .is_handed_over = true};

/// A part of a `Preprocessing`: the columns of "x", if it was an array whose columns had names.
struct NamedColumns {
  std::vector<std::string> names;
};

/// `from_arrays` for arrays that came from a file.
Source make_array_source(const NamedTensors& arrays, const std::string& name, const Format& format);

}  // namespace covey::data
