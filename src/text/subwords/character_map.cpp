// SentencePiece stores its normalisation as a trie in a double array, followed by the replacements.
// `tokenizers` looks things up there otherwise than SentencePiece does, and it is followed here: by
// grapheme if that is short, and for the shortest key that fits.

#include <openssl/evp.h>
#include <utf8proc.h>

#include <cstring>
#include <optional>

#include "text/subwords/steps.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

class CharacterMap {
 public:
  explicit CharacterMap(const std::string& encoded) {
    std::string bytes(encoded.size(), '\0');
    const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                     reinterpret_cast<const unsigned char*>(encoded.data()),
                                     static_cast<int>(encoded.size()));
    std::uint32_t trie_bytes = 0;
    require(size >= static_cast<int>(2 * sizeof(trie_bytes)));
    std::memcpy(&trie_bytes, bytes.data(), sizeof(trie_bytes));
    bytes = bytes.substr(sizeof(trie_bytes), size - sizeof(trie_bytes));
    require(trie_bytes >= sizeof(Unit) && trie_bytes <= bytes.size());
    units_.resize(trie_bytes / sizeof(Unit));
    std::memcpy(units_.data(), bytes.data(), units_.size() * sizeof(Unit));
    replacements_ = bytes.substr(trie_bytes);
  }

  std::string operator()(std::string_view text) const {
    constexpr std::size_t kLongestKey = 5;
    std::string result;
    while (!text.empty()) {
      std::string_view grapheme = first_grapheme(text);
      text.remove_prefix(grapheme.size());
      if (const auto whole = grapheme.size() <= kLongestKey ? find(grapheme) : std::nullopt) {
        result += *whole;
        continue;
      }
      while (!grapheme.empty()) {
        const std::string_view character = first_character(grapheme);
        result += find(character).value_or(character);
        grapheme.remove_prefix(character.size());
      }
    }
    require(find_invalid_utf8(result) == std::string::npos);
    return result;
  }

 private:
  struct Unit {
    std::uint32_t bits;

    bool has_leaf() const { return (bits >> 8U & 1U) != 0; }
    std::uint32_t value() const { return bits & 0x7FFFFFFFU; }
    std::uint32_t label() const { return bits & 0x800000FFU; }
    std::uint32_t offset() const { return bits >> 10U << ((bits & 0x200U) >> 6U); }
  };

  static void require(bool holds) {
    if (!holds) fail<DataError>("the tokenizer's precompiled_charsmap is damaged");
  }

  static std::string_view first_grapheme(std::string_view text) {
    utf8proc_int32_t state = 0;
    std::string_view last = first_character(text);
    std::size_t size = last.size();
    while (size < text.size()) {
      const std::string_view next = first_character(text.substr(size));
      if (utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(code_of(last)),
                                           static_cast<utf8proc_int32_t>(code_of(next)), &state))
        break;
      size += next.size();
      last = next;
    }
    return text.substr(0, size);
  }

  Unit unit_at(std::size_t place) const {
    require(place < units_.size());
    return units_[place];
  }

  std::optional<std::string_view> find(std::string_view key) const {
    std::size_t place = units_[0].offset();
    for (const unsigned char byte : key) {
      if (byte == 0) break;
      const Unit unit = unit_at(place ^= byte);
      if (unit.label() != byte) break;
      place ^= unit.offset();
      if (!unit.has_leaf()) continue;
      require(unit_at(place).value() <= replacements_.size());
      return replacements_.c_str() + unit_at(place).value();
    }
    return std::nullopt;
  }

  std::vector<Unit> units_;
  /// Each ends in a zero byte.
  std::string replacements_;
};

}  // namespace

Normalizer read_character_map(const std::string& encoded) { return CharacterMap(encoded); }

}  // namespace covey::text
