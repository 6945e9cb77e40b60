#pragma once

#include <filesystem>
#include <optional>

#include "data/format.h"
#include "data/location.h"
#include "data/options.h"
#include "data/preprocessing.h"

namespace covey::data {

inline constexpr Format kCsvFormat{
    "csv", (kAboutColumns | kAboutCells | kAboutDelimiters | kAboutEncoding | kAboutWords).kBits};
inline constexpr Format kTsvFormat{"tsv", kCsvFormat.topics};

/// It takes any text.
std::optional<Source> try_csv(const Location& location);

/// A CSV or TSV file as a table. Errors name the file. Those about its columns and cells come only
/// with the schema, so that a file which is to be `reinterpreted` need not make sense by itself.
Source open_csv(const std::filesystem::path& path, const OpenOptions& options = {});

/// The location's options, with what the table in `preprocessing` says of how a file is to be read.
OpenOptions options_like(const Preprocessing& preprocessing, const Location& location);

}  // namespace covey::data
