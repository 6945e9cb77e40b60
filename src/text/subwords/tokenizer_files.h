#pragma once

#include <filesystem>
#include <string>

namespace covey::text {

/// Whether `folder` has the files of a tokenizer.
bool holds_tokenizer(const std::filesystem::path& folder);

/// The text of a "tokenizer.json" for a file or a folder, which is made up if that has only BERT's
/// "vocab.txt".
std::string read_tokenizer_json(const std::filesystem::path& source);

}  // namespace covey::text
