#include "text/subwords/added_tokens.h"

#include <algorithm>

namespace covey::text {
namespace {

std::string_view last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while ((static_cast<unsigned char>(text[start]) & 0xC0U) == 0x80) --start;
  return text.substr(start);
}

}  // namespace

void AddedTokens::add(std::string content, const Definition& definition) {
  if (content.empty()) return;
  std::vector<Token>& list = tokens_[static_cast<unsigned char>(content[0])];
  const auto shorter = std::ranges::find_if(
      list, [&](const Token& token) { return token.content.size() < content.size(); });
  list.insert(
      shorter,
      {std::move(content), read_id(definition.at("id")), formats::is_set(definition, "single_word"),
       formats::is_set(definition, "lstrip"), formats::is_set(definition, "rstrip")});
}

bool AddedTokens::is_in_word(std::string_view text, std::size_t start, std::size_t end) const {
  return (start > 0 && !letter_.matches(last_character(text.substr(0, start))).empty()) ||
         (end < text.size() && !letter_.matches(first_character(text.substr(end))).empty());
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text) const {
  std::vector<Part> parts;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::vector<Token>& list = tokens_[static_cast<unsigned char>(text[at])];
    const auto token = std::ranges::find_if(
        list, [&](const Token& each) { return text.substr(at).starts_with(each.content); });
    const std::size_t start = at;
    at += token == list.end() ? 1 : token->content.size();
    if (token == list.end() || (token->is_word && is_in_word(text, start, at))) continue;

    std::string_view before = text.substr(done, start - done);
    while (token->strips_left && !before.empty() && is_white_space(code_of(last_character(before))))
      before.remove_suffix(last_character(before).size());
    while (token->strips_right && at < text.size() &&
           is_white_space(code_of(first_character(text.substr(at)))))
      at += first_character(text.substr(at)).size();
    if (!before.empty()) parts.push_back({before, std::nullopt});
    parts.push_back({token->content, token->id});
    done = at;
  }
  if (done < text.size()) parts.push_back({text.substr(done), std::nullopt});
  return parts;
}

}  // namespace covey::text
