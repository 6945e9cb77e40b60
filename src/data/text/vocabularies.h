#pragma once

#include <memory>

#include "data/preprocessing.h"

namespace covey::data {

/// Null if there is no text.
std::shared_ptr<const text::Vocabulary> find_vocabulary(const Preprocessing& preprocessing);

/// Throws an `ArgumentError` if there is no text.
const text::Vocabulary& vocabulary_of(const Preprocessing& preprocessing);

}  // namespace covey::data
