#pragma once

// Tables that take part of their coding from elsewhere.

#include "data/inheritance.h"

namespace covey::data {

/// As `Modality::inherit`: the earlier model's columns, scaling, vocabulary and targets.
Source inherit_coding(const Source& train, const Inheritance& earlier,
                      std::vector<std::string>& warnings);

/// The training part of a split, with the classes of the `whole` table even if it lacks some.
Source with_all_classes(const Source& train, const Source& whole);

}  // namespace covey::data
