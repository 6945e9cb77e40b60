#include <array>

#include "text/subwords/steps.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

constexpr const char* kWordsOfBert = R"([^\s\p{P}!-/:-@\[-`{-~]+|\S)";
constexpr const char* kWordsOrSigns = R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]+|)"
                                      R"([^\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}\s]+)";
constexpr const char* kWordsOfGpt2 =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

PreTokenizer split_by(Regex regex, bool keeps_matches = true, bool keeps_rest = false) {
  return [=, pattern = std::move(regex)](const Piece& piece, std::vector<Piece>& parts) {
    const char* done = piece.text.data();
    const auto pass = [&](const char* end, bool keeps) {
      if (keeps && end > done)
        parts.push_back({{done, end}, piece.starts_text && done == piece.text.data()});
      done = end;
    };
    for (const std::string_view match : pattern.matches(piece.text)) {
      pass(match.data(), keeps_rest);
      pass(match.data() + match.size(), keeps_matches);
    }
    pass(piece.text.data() + piece.text.size(), keeps_rest);
  };
}

PreTokenizer one_after_another(std::vector<PreTokenizer> steps) {
  return [all = std::move(steps)](const Piece& piece, std::vector<Piece>& parts) {
    std::vector<Piece> pieces = {piece};
    for (const PreTokenizer& step : all) {
      for (const Piece& each : std::exchange(pieces, {})) step(each, pieces);
    }
    std::ranges::move(pieces, std::back_inserter(parts));
  };
}

/// GPT-2's: bytes that can be printed stand for themselves, and the others are from U+0100 on.
std::array<std::string, 256> characters_of_bytes() {
  std::array<std::string, 256> characters;
  char32_t next = 0x100;
  for (char32_t byte = 0; byte < characters.size(); ++byte) {
    const bool is_printed = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = to_utf8(std::u32string(1, is_printed ? byte : next++));
  }
  return characters;
}

PreTokenizer byte_level(const Definition& definition) {
  std::vector<PreTokenizer> steps;
  if (formats::value_or(definition, "add_prefix_space", true)) {
    steps.emplace_back([](const Piece& piece, std::vector<Piece>& parts) {
      parts.push_back({(piece.text.starts_with(' ') ? "" : " ") + piece.text, piece.starts_text});
    });
  }
  if (formats::value_or(definition, "use_regex", true))
    steps.push_back(split_by(Regex(kWordsOfGpt2)));
  steps.emplace_back([all = characters_of_bytes()](const Piece& piece, std::vector<Piece>& parts) {
    std::string& text = parts.emplace_back(Piece{"", piece.starts_text}).text;
    for (const unsigned char byte : piece.text) text += all[byte];
  });
  return one_after_another(std::move(steps));
}

PreTokenizer metaspace(const Definition& definition) {
  const std::string mark = definition.at("replacement");
  const bool splits = formats::value_or(definition, "split", true);
  const std::string scheme =
      formats::value_or(definition, "add_prefix_space", true)
          ? formats::value_or<std::string>(definition, "prepend_scheme", "always")
          : "never";
  if (mark.empty()) formats::refuse_setting(definition, "replacement");
  if (scheme != "always" && scheme != "first" && scheme != "never")
    formats::refuse_setting(definition, "prepend_scheme");
  return [=](const Piece& piece, std::vector<Piece>& parts) {
    std::string text;
    for (const char byte : piece.text) text += byte == ' ' ? mark : std::string(1, byte);
    if (!text.starts_with(mark) && (scheme == "always" || (scheme == "first" && piece.starts_text)))
      text.insert(0, mark);
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end =
          std::min(splits ? text.find(mark, start + 1) : text.size(), text.size());
      parts.push_back({text.substr(start, end - start), piece.starts_text && start == 0});
      start = end;
    }
  };
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Definition& definition) {
  if (definition.is_null()) return one_after_another({});
  const std::string type = definition.at("type");
  if (type == "BertPreTokenizer") return split_by(Regex(kWordsOfBert));
  if (type == "Whitespace") return split_by(Regex(kWordsOrSigns));
  if (type == "WhitespaceSplit") return split_by(Regex(R"(\S+)"));
  if (type == "ByteLevel") return byte_level(definition);
  if (type == "Metaspace") return metaspace(definition);
  if (type == "Digits")
    return split_by(
        Regex(formats::is_set(definition, "individual_digits") ? R"(\p{N})" : R"(\p{N}+)"), true,
        true);
  if (type == "Punctuation") {
    if (definition.value("behavior", "Isolated") != "Isolated")
      formats::refuse_setting(definition, "behavior");
    return split_by(Regex(R"([\p{P}!-/:-@\[-`{-~])"), true, true);
  }
  if (type == "Split") {
    const bool isolates = definition.at("behavior") == "Isolated";
    if (!isolates && definition.at("behavior") != "Removed")
      formats::refuse_setting(definition, "behavior");
    const bool inverts = formats::is_set(definition, "invert");
    return split_by(read_pattern(definition), isolates || inverts, isolates || !inverts);
  }
  if (type != "Sequence") refuse_step("pre-tokenizer", type);
  std::vector<PreTokenizer> steps;
  for (const Definition& step : definition.at("pretokenizers"))
    steps.push_back(read_pre_tokenizer(step));
  return one_after_another(std::move(steps));
}

}  // namespace covey::text
