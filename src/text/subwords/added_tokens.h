#pragma once

#include <array>
#include <optional>

#include "text/subwords/steps.h"

namespace covey::text {

/// Tokens such as "[MASK]", which are found in a text as they stand, before it is cut into words.
class AddedTokens {
 public:
  /// A token, or the text between two.
  struct Part {
    std::string_view text;
    std::optional<std::int32_t> id;
  };

  /// `content` is how the token of that `definition` looks in the texts.
  void add(std::string content, const Definition& definition);

  /// None of the parts is empty.
  std::vector<Part> split(std::string_view text) const;

 private:
  struct Token {
    std::string content;
    std::int32_t id;
    /// Whether it may not be part of a word, and whether it takes the spaces beside it along.
    bool is_word;
    bool strips_left;
    bool strips_right;
  };

  bool is_in_word(std::string_view text, std::size_t start, std::size_t end) const;

  /// By their first byte, the longest first.
  std::array<std::vector<Token>, 256> tokens_;
  Regex letter_{R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])"};
};

}  // namespace covey::text
