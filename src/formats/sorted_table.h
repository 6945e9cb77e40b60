#pragma once

// LevelDB's table files: keys in order with their values, in blocks with checksums.

#include <map>
#include <string>
#include <string_view>

namespace covey::formats {

using SortedTable = std::map<std::string, std::string>;

bool ends_as_sorted_table(std::string_view bytes);

/// Blocks may be compressed with Snappy.
SortedTable decode_sorted_table(std::string_view bytes);

/// Without compression.
std::string encode_sorted_table(const SortedTable& table);

}  // namespace covey::formats
