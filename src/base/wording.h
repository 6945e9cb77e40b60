#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

/// `parts` with `separator` between them.
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

/// The first few of `parts` with commas between them, and how many more there are.
std::string list_some(std::span<const std::string> parts, std::size_t most = 5);

/// `text` with each control code but for tabs and line feeds spelt out, as in "\x1b", so that it
/// cannot steer a terminal.
std::string printable(std::string_view text);

/// In quotes for a message: on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// The parts of `text` between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

/// Edits between two words, where swapping neighbours is one edit and letter case is none.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The end of a message about an unknown `word`: the nearest of `known`, or else a list of them.
std::string suggest(std::string_view word, std::span<const std::string> known);

/// The keys of a map, for `join` and `suggest`.
template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.emplace_back(key);
  return keys;
}

/// How named tensors differ from those that were expected, as indented lines to end a message with.
std::string list_differences(std::span<const std::string> missing,
                             std::span<const std::string> unused,
                             std::span<const std::string> misfits);

/// A byte count as "1.5 GB".
std::string describe_bytes(double bytes);

/// Four decimals; or five digits from 10 up, and four digits for a small score.
std::string format_score(double score);

/// "1 trial" or "60,000 trials".
std::string count_of(std::int64_t count, std::string_view noun);

/// An integer with commas between its thousands.
std::string with_commas(std::int64_t number);

}  // namespace covey
