#include "data/tables/cell_text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace covey::data {
namespace {

/// Bytes that are not UTF-8, which only columns in memory can hold, stay as they are.
std::string map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

template <std::size_t Count>
bool is_among(std::string_view text, const std::array<std::string_view, Count>& words) {
  return !is_digit(text.back()) &&
         std::ranges::any_of(words, [&](std::string_view word) { return is_word(text, word); });
}

}  // namespace

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, [](char given, char lower) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == lower;
  });
}

std::optional<bool> read_boolean(std::string_view text) {
  if (is_word(text, "true") || is_word(text, "yes")) return true;
  if (is_word(text, "false") || is_word(text, "no")) return false;
  return std::nullopt;
}

bool is_missing(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n"});
  return text.empty() || text == "NaT" || is_among(text, kWords);
}

bool is_missing_number(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"none", "nil", "missing", "?", ".", "-", "--", "–", "—"});
  return is_missing(text) || is_among(text, kWords);
}

std::string normalized(std::string_view text) {
  if (is_word(text, "true")) return "true";
  if (is_word(text, "false")) return "false";
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? std::string(text) : map_unicode(text, 0);
}

std::string folded(std::string_view name) {
  const std::string mapped = map_unicode(name, UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::string result;
  for (const char letter : trimmed(mapped)) {
    const bool is_space = letter == ' ' || letter == '\t' || letter == '\n';
    if (!is_space || !result.ends_with(' ')) result += is_space ? ' ' : letter;
  }
  return result;
}

}  // namespace covey::data
