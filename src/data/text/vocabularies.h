#pragma once

#include <memory>

#include "data/tables/coding.h"

namespace covey::data {

/// Null if there is no text.
std::shared_ptr<const TextCoding> find_text_coding(const Preprocessing& preprocessing);

/// These throw an `ArgumentError` if there is none.
const text::Vocabulary& vocabulary_of(const Preprocessing& preprocessing);
const text::Tokenizer& tokenizer_of(const Preprocessing& preprocessing);

}  // namespace covey::data
