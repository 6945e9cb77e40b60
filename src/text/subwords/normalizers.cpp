#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/names.h"
#include "text/subwords/steps.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

utf8proc_category_t general_category(char32_t character) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(character));
}

/// Has `map(character, result)` append what stands for each character.
template <class Map>
Normalizer by_character(Map map) {
  return [map](std::string_view text) {
    std::u32string result;
    result.reserve(text.size());
    while (!text.empty()) {
      const std::string_view character = first_character(text);
      map(code_of(character), result);
      text.remove_prefix(character.size());
    }
    return to_utf8(result);
  };
}

Normalizer in_turn(std::vector<Normalizer> steps) {
  return [all = std::move(steps)](std::string_view text) {
    std::string result(text);
    for (const Normalizer& step : all) result = step(result);
    return result;
  };
}

Normalizer to_normal_form(int form) {
  return [form](std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
      return std::string(text);
    utf8proc_uint8_t* mapped = nullptr;
    const utf8proc_ssize_t size =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                     &mapped, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | form));
    const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
    if (size < 0) fail<DataError>("the text cannot be normalised: {}", utf8proc_errmsg(size));
    return std::string(reinterpret_cast<const char*>(mapped), size);
  };
}

Normalizer to_lower_case() {
  return by_character([](char32_t character, std::u32string& result) {
    if (character == U'\u0130') {  // The one capital whose small letter is two characters.
      result += U"i\u0307";
    } else {
      result += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
    }
  });
}

/// Those of the categories from "Mn" to `last`.
Normalizer without_marks(utf8proc_category_t last) {
  return by_character([last](char32_t character, std::u32string& result) {
    const utf8proc_category_t category = general_category(character);
    if (category < UTF8PROC_CATEGORY_MN || category > last) result += character;
  });
}

bool is_chinese_for_bert(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 6> kRanges = {{{0x3400, 0x4DBF},
                                                                     {0x4E00, 0x9FFF},
                                                                     {0xF900, 0xFAFF},
                                                                     {0x20000, 0x2A6DF},
                                                                     {0x2A700, 0x2B81F},
                                                                     {0x2B920, 0x2CEAF}}};
  const auto holds = [&](const auto& range) {
    return character >= range.first && character <= range.second;
  };
  return std::ranges::any_of(kRanges, holds) || holds(std::pair(U'\U0002F800', U'\U0002FA1F'));
}

bool is_dropped_by_bert(char32_t character) {
  if (character == '\t' || character == '\n' || character == '\r') return false;
  const utf8proc_category_t category = general_category(character);
  return character == U'\uFFFD' || category == UTF8PROC_CATEGORY_CC ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
}

Normalizer bert_normalizer(const Definition& definition) {
  const bool cleans = formats::value_or(definition, "clean_text", true);
  const bool parts_chinese = formats::value_or(definition, "handle_chinese_chars", true);
  const bool lowers = formats::value_or(definition, "lowercase", true);
  std::vector<Normalizer> steps = {by_character([=](char32_t character, std::u32string& result) {
    if (cleans && is_dropped_by_bert(character)) return;
    if (parts_chinese && is_chinese_for_bert(character)) {
      result += {U' ', character, U' '};
    } else {
      result += cleans && is_white_space(character) ? U' ' : character;
    }
  })};
  if (formats::value_or(definition, "strip_accents", lowers))
    steps.insert(steps.end(),
                 {to_normal_form(UTF8PROC_DECOMPOSE), without_marks(UTF8PROC_CATEGORY_MN)});
  if (lowers) steps.push_back(to_lower_case());
  return in_turn(std::move(steps));
}

Normalizer replacing(Regex regex, std::string content) {
  return [pattern = std::move(regex), put = std::move(content)](std::string_view text) {
    std::string result;
    const char* done = text.data();
    for (const std::string_view match : pattern.matches(text)) {
      result.append(done, match.data()).append(put);
      done = match.data() + match.size();
    }
    return result.append(done, text.data() + text.size());
  };
}

}  // namespace

char32_t code_of(std::string_view character) {
  utf8proc_int32_t code = 0;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()),
                   std::ssize(character), &code);
  return static_cast<char32_t>(code);
}

bool is_white_space(char32_t character) {
  if ((character >= '\t' && character <= '\r') || character == U'\u0085') return true;
  const utf8proc_category_t category = general_category(character);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

Normalizer read_normalizer(const Definition& definition) {
  constexpr Names<int, 4> kForms = {{{"NFC", UTF8PROC_COMPOSE},
                                     {"NFD", UTF8PROC_DECOMPOSE},
                                     {"NFKC", UTF8PROC_COMPOSE | UTF8PROC_COMPAT},
                                     {"NFKD", UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT}}};
  if (definition.is_null()) return in_turn({});
  const std::string type = definition.at("type");
  for (const auto& [name, form] : kForms) {
    if (type == name) return to_normal_form(form);
  }
  if (type == "BertNormalizer") return bert_normalizer(definition);
  if (type == "Lowercase") return to_lower_case();
  if (type == "StripAccents") return without_marks(UTF8PROC_CATEGORY_ME);
  if (type == "Precompiled") return read_character_map(definition.at("precompiled_charsmap"));
  if (type == "Replace") return replacing(read_pattern(definition), definition.at("content"));
  if (type == "Prepend") {
    return [start = definition.at("prepend").get<std::string>()](std::string_view text) {
      return text.empty() ? std::string() : start + std::string(text);
    };
  }
  std::vector<Normalizer> steps;
  if (type == "Strip") {
    if (definition.at("strip_left")) steps.push_back(replacing(Regex(R"(\A\s+)"), ""));
    if (definition.at("strip_right")) steps.push_back(replacing(Regex(R"((?<!\s)\s+\z)"), ""));
  } else if (type == "Sequence") {
    for (const Definition& step : definition.at("normalizers"))
      steps.push_back(read_normalizer(step));
  } else {
    refuse_step("normalizer", type);
  }
  return in_turn(std::move(steps));
}

}  // namespace covey::text
