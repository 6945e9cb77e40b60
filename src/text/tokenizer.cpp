// Saved models rely on these rules, so a change to them needs a new format of model.

#include <algorithm>
#include <array>

#include "covey/text.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

using Characters = std::u32string_view;

bool is_among(char32_t character, Characters set) {
  return set.find(character) != Characters::npos;
}

/// Typographers' marks as a typewriter has them, and all space as one kind.
std::u32string typewritten(const std::u32string& characters) {
  std::u32string plain;
  for (const char32_t character : characters) {
    if (is_among(character, U"‘’ʼ")) {
      plain += U'\'';
    } else if (is_among(character, U"“”„")) {
      plain += U'"';
    } else if (character == U'‐') {
      plain += U'-';
    } else if (character == U'—') {
      plain += U"--";
    } else {
      plain += is_space(character) ? U' ' : character;
    }
  }
  return plain;
}

/// The period that only closing marks follow, unless it ends a row of them; or `npos`.
std::size_t find_final_period(Characters text) {
  const std::size_t last = text.find_last_not_of(U"])}>\"'", text.find_last_not_of(U' '));
  const bool is_period = last != Characters::npos && last > 0 && text[last] == U'.';
  return is_period && text[last - 1] != U'.' ? last : Characters::npos;
}

bool ends_sentence(Characters word) {
  constexpr auto kAbbreviations =
      std::to_array<Characters>({U"mr", U"mrs", U"ms", U"dr", U"prof", U"st", U"jr", U"sr", U"vs"});
  if (word.size() < 2 || word.back() != U'.') return false;
  word.remove_suffix(1);
  if (is_decimal_digit(word.back())) return true;
  return word.size() > 1 && !is_among(U'.', word) && std::ranges::count(kAbbreviations, word) == 0;
}

/// The length of the first half of a word that is two, or 0.
std::size_t first_half_of(Characters word) {
  constexpr auto kFused = std::to_array<std::pair<Characters, std::size_t>>({{U"cannot", 3},
                                                                             {U"gimme", 3},
                                                                             {U"gonna", 3},
                                                                             {U"gotta", 3},
                                                                             {U"lemme", 3},
                                                                             {U"wanna", 3},
                                                                             {U"d'ye", 1},
                                                                             {U"more'n", 4},
                                                                             {U"'tis", 2},
                                                                             {U"'twas", 2}});
  for (const auto& [whole, half] : kFused) {
    if (word == whole) return half;
  }
  return 0;
}

class Tokenizer {
 public:
  Tokenizer(Characters text, bool inner_periods, Words& words)
      : text_(text),
        inner_periods_(inner_periods),
        final_period_(find_final_period(text)),
        words_(words) {}

  void run() {
    std::size_t start = 0;
    for (std::size_t at = 0; at < text_.size();) {
      const std::size_t length = text_[at] == U' ' ? 1 : mark_length(at);
      if (length == 0) {
        ++at;
        continue;
      }
      add_word(text_.substr(start, at - start));
      if (text_[at] != U' ') add(spelling_of_mark(at, length));
      start = at += length;
    }
    add_word(text_.substr(start));
  }

 private:
  /// Of the mark that is a token by itself at this place, or 0.
  std::size_t mark_length(std::size_t at) const {
    const Characters rest = text_.substr(at);
    if (rest[0] >= U'a' && rest[0] <= U'z') return 0;
    if (rest.starts_with(U"...")) return 3;
    if (rest.starts_with(U"--") || rest.starts_with(U"``") || rest.starts_with(U"''")) return 2;
    if (is_among(rest[0], U",:")) return rest.size() > 1 && is_decimal_digit(rest[1]) ? 0 : 1;
    const bool is_mark = is_among(rest[0], U"\";@#$%&?!()[]{}<>") || stands_alone(rest[0]);
    return is_mark || at == final_period_ ? 1 : 0;
  }

  Characters spelling_of_mark(std::size_t at, std::size_t length) const {
    if (!is_among(text_[at], U"\"'")) return text_.substr(at, length);
    const bool opens = at == 0 || is_among(text_[at - 1], U" ([{<");
    return opens ? U"``" : U"''";
  }

  void add(Characters token) {
    if (!token.empty()) words_.push_back(to_utf8(token));
  }

  /// Splits off a closing quote, a period and the likes of "'s", which come in the reverse order.
  void add_word(Characters word) {
    std::array<Characters, 4> endings;
    const auto cut = [&](std::initializer_list<Characters> candidates) {
      for (const Characters ending : candidates) {
        if (word.size() <= ending.size() || !word.ends_with(ending)) continue;
        word.remove_suffix(ending.size());
        return ending;
      }
      return Characters();
    };
    endings[3] = cut({U"'"});
    if (inner_periods_ && ends_sentence(word)) endings[2] = cut({U"."});
    endings[1] = cut({U"'s", U"'m", U"'d"});
    endings[0] = cut({U"'ll", U"'re", U"'ve", U"n't"});
    const std::size_t half = first_half_of(word);
    add(word.substr(0, half));
    add(word.substr(half));
    for (const Characters ending : endings) add(ending);
  }

  Characters text_;
  bool inner_periods_;
  std::size_t final_period_;
  Words& words_;
};

}  // namespace

Words process_sentence(std::string_view sentence, const SentenceOptions& options) {
  Words words;
  if (!options.start_word.empty()) words.push_back(options.start_word);
  const std::u32string characters = typewritten(lowered_characters(sentence));
  Tokenizer(characters, options.inner_periods, words).run();
  if (!options.end_word.empty()) words.push_back(options.end_word);
  return words;
}

}  // namespace covey::text
