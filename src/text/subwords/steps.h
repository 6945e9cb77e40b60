#pragma once

// The steps of a "tokenizer.json", in the order in which a text goes through them. Each reader
// takes one entry of that file, and refuses by name what it does not implement.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "covey/text.h"
#include "formats/json.h"
#include "text/subwords/regex.h"

namespace covey::text {

using Definition = nlohmann::json;

using Normalizer = std::function<std::string(std::string_view text)>;
Normalizer read_normalizer(const Definition& definition);

/// SentencePiece's table of replacements, in base 64.
Normalizer read_character_map(const std::string& encoded);

/// A word, or whatever else no token may reach beyond.
struct Piece {
  std::string text;
  bool starts_text = false;
};

using PreTokenizer = std::function<void(const Piece& piece, std::vector<Piece>& parts)>;
PreTokenizer read_pre_tokenizer(const Definition& definition);

struct SubwordModel {
  /// By their ids.
  std::vector<std::string> tokens;
  std::function<void(std::string_view piece, Ids& ids)> add_ids;
};
SubwordModel read_subword_model(const Definition& definition);

/// Throws a `DataError` unless it is a whole number that can be an id.
std::int32_t read_id(const Definition& number);

/// The "pattern" of a step, which is a text or a regular expression.
inline Regex read_pattern(const Definition& step) {
  const Definition& pattern = step.at("pattern");
  return pattern.contains("String") ? Regex::literal(pattern.at("String").get<std::string>())
                                    : Regex(pattern.at("Regex").get<std::string>());
}

[[noreturn]] inline void refuse_step(std::string_view kind, std::string_view type) {
  fail<DataError>("Covey does not implement the {} \"{}\"", kind, type);
}

/// The bytes of the first character of `text`, which is UTF-8 and not empty.
inline std::string_view first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  return text.substr(0, lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
}

/// Its number.
char32_t code_of(std::string_view character);

/// Whether it has Unicode's property White_Space.
bool is_white_space(char32_t character);

}  // namespace covey::text
