#pragma once

// Texts without a table around them. They are read as a table of one column, in memory.

#include <filesystem>
#include <optional>

#include "data/format.h"
#include "data/location.h"
#include "data/options.h"
#include "data/preprocessing.h"

namespace covey::data {

inline constexpr Format kTextsFormat{"texts", kAboutWords.kBits};
inline constexpr Format kTextFilesFormat{"text_files", (kAboutWords | kAboutEncoding).kBits};

/// Of a folder or a pattern, if most of its files end in ".txt" and none is a picture.
std::optional<Source> try_text_files(const Location& location);

/// Nothing unless `path` is a ".txt" file that is no table, and `preprocessing` has text. Then, as
/// in training, the file is one text or has one on each line.
std::optional<Source> open_bare_text(const std::filesystem::path& path, const OpenOptions& options,
                                     const Preprocessing& preprocessing);

}  // namespace covey::data
