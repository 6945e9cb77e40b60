#include <algorithm>
#include <charconv>
#include <numeric>
#include <unordered_map>

#include "base/fail.h"
#include "base/file.h"
#include "covey/text.h"
#include "formats/text_encoding.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

/// Removes the first word from `line`, and returns it.
std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
  line.remove_prefix(word.size());
  return word;
}

/// A count may be left out.
std::pair<std::string, std::int64_t> parse_entry(const std::string& line) {
  std::string_view rest = line;
  const std::string_view word = take_word(rest);
  const std::string_view digits = take_word(rest);
  if (word.empty())
    fail<DataError>("the line is empty, and would shift the ids of all later words; delete it");
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  if (!digits.empty() && (error != std::errc() || end != digits.end() || !take_word(rest).empty()))
    fail<DataError>("expected a word, a space and the word's count, not \"{}\"", line);
  return {std::string(word), count};
}

}  // namespace

struct Vocabulary::Contents {
  Words words;
  std::vector<std::int64_t> counts;
  /// The words before any special ones that were added.
  std::size_t given = 0;
  /// Its keys lie in `words`.
  std::unordered_map<std::string_view, std::int32_t> ids = {};
  std::int32_t start = 0;
  std::int32_t end = 0;
  std::int32_t unknown = 0;
  std::int32_t pad = 0;
};

Vocabulary::Vocabulary(Words words, std::vector<std::int64_t> counts, const SpecialWords& special) {
  if (!counts.empty() && counts.size() != words.size())
    fail<ArgumentError>("there are {} words, but {} counts", words.size(), counts.size());
  const std::size_t given = words.size();
  const auto id_of = [&](const std::string& word) {
    const auto id = static_cast<std::int32_t>(std::ranges::find(words, word) - words.begin());
    if (id == std::ssize(words)) words.push_back(word);
    return id;
  };
  const auto contents = std::make_shared<Contents>(Contents{.given = given,
                                                            .start = id_of(special.start_word),
                                                            .end = id_of(special.end_word),
                                                            .unknown = id_of(special.unknown_word),
                                                            .pad = id_of(special.pad_word)});
  counts.resize(words.size());
  contents->counts = std::move(counts);
  contents->words = std::move(words);
  for (const std::string& word : contents->words) {
    const auto id = static_cast<std::int32_t>(contents->ids.size());
    if (find_invalid_utf8(word) != std::string::npos)
      at_place(fmt::format("word {}", id), [&] { require_utf8(word); });
    if (word.empty() || word.find_first_of(kBlanks) != std::string::npos)
      fail<DataError>("word {} is \"{}\", but a word cannot be empty or hold a space", id, word);
    if (const auto [first, is_new] = contents->ids.emplace(word, id); !is_new)
      fail<DataError>("words {} and {} are both \"{}\"", first->second, id, word);
  }
  contents_ = contents;
}

Vocabulary Vocabulary::load(const std::filesystem::path& path, const SpecialWords& special) {
  formats::require_no_guess(path);
  std::vector<std::string> lines = formats::read_text_lines(path);
  while (!lines.empty() && lines.back().find_first_not_of(kBlanks) == std::string::npos)
    lines.pop_back();
  if (lines.empty()) fail<DataError>("{}: the vocabulary has no words", path.string());
  Words words;
  std::vector<std::int64_t> counts;
  std::unordered_map<std::string, std::size_t> numbers;
  for (const std::string& line : lines) {
    const std::size_t number = words.size() + 1;
    at_place(fmt::format("{}:{}", path.string(), number), [&] {
      auto [word, count] = parse_entry(line);
      if (const auto [first, is_new] = numbers.emplace(word, number); !is_new)
        fail<DataError>("the word \"{}\" is on line {} already; delete one", word, first->second);
      words.push_back(std::move(word));
      counts.push_back(count);
    });
  }
  return Vocabulary(std::move(words), std::move(counts), special);
}

void Vocabulary::save(const std::filesystem::path& path) const {
  std::string lines;
  for (std::size_t id = 0; id < std::max<std::size_t>(contents_->given, 1); ++id)
    lines += fmt::format("{} {}\n", words()[id], counts()[id]);
  write_file(path, lines);
}

const Words& Vocabulary::words() const { return contents_->words; }
const std::vector<std::int64_t>& Vocabulary::counts() const { return contents_->counts; }
std::int32_t Vocabulary::start_id() const { return contents_->start; }
std::int32_t Vocabulary::end_id() const { return contents_->end; }
std::int32_t Vocabulary::unknown_id() const { return contents_->unknown; }
std::int32_t Vocabulary::pad_id() const { return contents_->pad; }

std::int32_t Vocabulary::word_to_id(std::string_view word) const {
  const auto found = contents_->ids.find(word);
  return found == contents_->ids.end() ? unknown_id() : found->second;
}

const std::string& Vocabulary::id_to_word(std::int64_t id) const {
  return words()[id >= 0 && id < size() ? id : unknown_id()];
}

Ids Vocabulary::encode(const Words& words) const {
  Ids ids;
  ids.reserve(words.size());
  for (const std::string& word : words) ids.push_back(word_to_id(word));
  return ids;
}

Words Vocabulary::decode(std::span<const std::int32_t> ids) const {
  Words found;
  found.reserve(ids.size());
  for (const std::int32_t id : ids) found.push_back(id_to_word(id));
  return found;
}

LookupTable Vocabulary::lookup_table(const Vocabulary& other) const {
  Ids keys(other.size());
  std::iota(keys.begin(), keys.end(), 0);
  Ids ids = encode(other.words());
  ids[other.start_id()] = start_id();
  ids[other.end_id()] = end_id();
  ids[other.pad_id()] = pad_id();
  return {Tensor({other.size()}, keys), Tensor({other.size()}, ids), {unknown_id()}};
}

}  // namespace covey::text
