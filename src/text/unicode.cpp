#include "text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/fail.h"

namespace covey::text {
namespace {

constexpr char32_t kFirstBeyondAscii = 0x80;

const utf8proc_uint8_t* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

utf8proc_category_t category_of(char32_t character) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(character));
}

bool is_cased_letter(char32_t character) {
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

std::u32string normal_form(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < kFirstBeyondAscii; }))
    return {text.begin(), text.end()};
  require_utf8(text);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(unsigned_bytes(text), std::ssize(text), &mapped,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPAT |
                                                  UTF8PROC_COMPOSE | UTF8PROC_IGNORE));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (size < 0) fail<DataError>("the text cannot be normalised: {}", utf8proc_errmsg(size));
  std::u32string characters;
  for (utf8proc_ssize_t at = 0; at < size;) {
    utf8proc_int32_t character = 0;
    at += utf8proc_iterate(mapped + at, size - at, &character);
    characters += static_cast<char32_t>(character);
  }
  return characters;
}

}  // namespace

std::size_t find_invalid_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    utf8proc_int32_t character = 0;
    const auto length =
        utf8proc_iterate(unsigned_bytes(text) + at, std::ssize(text.substr(at)), &character);
    if (length < 0) return at;
    at += length;
  }
  return std::string_view::npos;
}

void require_utf8(std::string_view text) {
  if (const std::size_t at = find_invalid_utf8(text); at != std::string_view::npos)
    fail<DataError>("the text is not UTF-8: its byte {} is 0x{:02X}", at, unsigned_bytes(text)[at]);
}

std::u32string lowered_characters(std::string_view text) {
  std::u32string characters = normal_form(text);
  for (std::size_t i = 0; i < characters.size(); ++i) {
    // A string ends with a null character.
    const bool is_final_sigma = characters[i] == U'Σ' && i > 0 &&
                                is_cased_letter(characters[i - 1]) &&
                                !is_cased_letter(characters[i + 1]);
    characters[i] =
        is_final_sigma ? U'ς' : utf8proc_tolower(static_cast<utf8proc_int32_t>(characters[i]));
  }
  return characters;
}

std::string to_utf8(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto count = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
    text.append(bytes.begin(), bytes.begin() + count);
  }
  return text;
}

bool is_space(char32_t character) {
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
}

bool stands_alone(char32_t character) {
  if (character < kFirstBeyondAscii) return false;
  // Iteration marks, kana and bopomofo, and the blocks of ideographs.
  constexpr auto kScripts = std::to_array<std::pair<char32_t, char32_t>>(
      {{0x3005, 0x312F}, {0x31F0, 0x31FF}, {0x3400, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x3FFFF}});
  const utf8proc_category_t category = category_of(character);
  return (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_SO) ||
         std::ranges::any_of(kScripts, [&](const auto& range) {
           return character >= range.first && character <= range.second;
         });
}

bool is_decimal_digit(char32_t character) { return category_of(character) == UTF8PROC_CATEGORY_ND; }

}  // namespace covey::text
