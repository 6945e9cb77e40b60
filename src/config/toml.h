#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "config/item.h"

namespace covey::config {

/// Errors are `ArgumentError`s that start with the file and the line.
Item read_toml(const std::filesystem::path& path);

/// A document that Covey has made. All of it comes from `origin`.
Item parse_toml(std::string_view text, const std::string& origin);

/// `text` as a TOML value, or as a string if it is none and does not look meant as one.
Item parse_value(std::string_view text, const std::string& origin);

/// A document that reads back as `root`, a table.
std::string write_toml(const Item& root);

/// The value as it would stand after a key, on one line.
std::string inline_text(const Item& item);

}  // namespace covey::config
