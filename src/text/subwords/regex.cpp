#include "text/subwords/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cctype>

#include "base/fail.h"
#include "base/wording.h"

namespace covey::text {
namespace {

std::string explain_regex_error(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's own "\s" also takes U+180E, which Unicode has stopped counting as a space.
std::string with_unicode_spaces(std::string_view pattern) {
  std::string result;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::string_view item = pattern.substr(at, pattern[at] == '\\' ? 2 : 1);
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    at += item.size();
  }
  return result;
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  const std::string own = with_unicode_spaces(pattern);
  int error = 0;
  PCRE2_SIZE place = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(own.data()), own.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                            &error, &place, nullptr),
              pcre2_code_free);
  if (!code_) fail<DataError>("the pattern {}: {}", in_quotes(pattern), explain_regex_error(error));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where that fails, it is interpreted.
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for (const char mark : text) {
    if (mark > 0 && std::ispunct(mark) != 0) pattern += '\\';
    pattern += mark;
  }
  return Regex(pattern);
}

std::vector<std::string_view> Regex::matches(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  const PCRE2_SIZE* range = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string_view> found;
  for (std::size_t at = 0; at < text.size(); at = range[1]) {
    const int status =
        pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) fail<DataError>("the text cannot be split: {}", explain_regex_error(status));
    found.push_back(text.substr(range[0], range[1] - range[0]));
  }
  return found;
}

}  // namespace covey::text
