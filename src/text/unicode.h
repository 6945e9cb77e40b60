#pragma once

#include <string>
#include <string_view>

namespace covey::text {

/// The position of the first byte that is not UTF-8, or `npos`.
std::size_t find_invalid_utf8(std::string_view text);

/// Throws a `DataError` that names that byte and its position.
void require_utf8(std::string_view text);

/// In the form NFKC, in lower case, and without invisible characters such as soft hyphens.
std::u32string lowered_characters(std::string_view text);

std::string to_utf8(std::u32string_view characters);

/// Control characters count as space.
bool is_space(char32_t character);

/// Whether it is a word by itself: a Chinese or Japanese character, or a mark or a symbol beyond
/// ASCII.
bool stands_alone(char32_t character);

bool is_decimal_digit(char32_t character);

}  // namespace covey::text
