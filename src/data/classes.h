#pragma once

// The names of classes, and the labels that stand for them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "covey/data.h"

namespace covey::data {

/// `source` with the labels that its classes have among `classes`.
Source with_classes(const Source& source, const std::vector<std::string>& classes);

/// Sorts class names: as numbers if they all are whole ones, and else by their bytes.
void sort_classes(std::vector<std::string>& names);

/// Throws unless there are no `labels`, or one for each of `count` such things as `noun` names.
void require_label_for_each(const std::vector<std::string>& labels, std::int64_t count,
                            std::string_view noun);

/// `source` with the class `name` as its positive one.
Source with_positive_class(const Source& source, const std::string& name);

}  // namespace covey::data
