#pragma once

// Texts without a table around them. They are read as a table of one column, in memory.

#include <filesystem>

#include "data/image_files.h"
#include "data/preparation.h"

namespace covey::data {

/// Whether most of the files end in ".txt", and none is a picture.
bool holds_texts(const std::vector<std::string>& files);

/// A text for each of the listing's ".txt" files, with its label as its class.
Source open_text_files(const ImageListing& listing, const OpenOptions& options);

/// Nothing unless `path` is a ".txt" file that is no table, and `preparation` has text. Then, as in
/// training, the file is one text or has one on each line.
std::optional<Source> open_bare_text(const std::filesystem::path& path, const OpenOptions& options,
                                     const Preparation& preparation);

}  // namespace covey::data
