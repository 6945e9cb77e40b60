#pragma once

// The names of classes, and the labels that stand for them.

#include <string>
#include <vector>

#include "covey/data.h"

namespace covey::data {

/// `source` with the labels that its classes have among `classes`.
Source with_classes(const Source& source, const std::vector<std::string>& classes);

/// Sorts class names: as numbers if they all are whole ones, and else by their bytes.
void sort_classes(std::vector<std::string>& names);

/// `source` with the class `name` as its positive one.
Source with_positive_class(const Source& source, const std::string& name);

}  // namespace covey::data
