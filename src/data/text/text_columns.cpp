#include "data/text/text_columns.h"

#include <algorithm>
#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/wording.h"

namespace covey::data {
namespace {

text::Words words_in(const std::vector<std::string>& cells, std::span<const std::size_t> columns) {
  text::Words all;
  for (const std::size_t column : columns) {
    text::Words own = text::process_sentence(cells[column], {"", "", true});
    std::ranges::move(own, std::back_inserter(all));
  }
  return all;
}

std::string joined_text(const std::vector<std::string>& cells,
                        std::span<const std::size_t> columns) {
  std::vector<std::string> texts;
  for (const std::size_t column : columns) texts.push_back(cells[column]);
  return join(texts, " ");
}

TextCoding coding_by(const OpenOptions& options) {
  constexpr std::int64_t kUsualMaxLength = 512;
  TextCoding coding{.max_length = options.max_length};
  if (coding.max_length == 0 && options.tokenizer)
    coding.max_length = options.tokenizer->max_length();
  if (coding.max_length == 0) coding.max_length = kUsualMaxLength;
  kCount.check("max_length", coding.max_length);
  if (!options.tokenizer) return coding;
  if (options.vocabulary != text::VocabularyOptions())
    fail<ArgumentError>("a tokenizer has its own vocabulary; leave that option out");
  if (const text::Ids ids = options.tokenizer->encode(""); ids.empty() || ids.back() == 0) {
    fail<ArgumentError>(
        "batches are padded with the id 0, so the tokenizer must end each text with a special "
        "token "
        "of another id");
  }
  coding.tokenizer = options.tokenizer->with_max_length(coding.max_length);
  return coding;
}

}  // namespace

Tensor text_ids(const std::vector<std::string>& cells, std::span<const std::size_t> columns,
                const TextCoding& coding) {
  if (coding.tokenizer) {
    const text::Ids ids = coding.tokenizer->encode(joined_text(cells, columns));
    return {{std::ssize(ids)}, ids};
  }
  text::Words words = words_in(cells, columns);
  words.resize(std::min(std::ssize(words), coding.max_length));
  return {{std::ssize(words)}, coding.vocabulary.encode(words)};
}

TextGatherer::TextGatherer(std::vector<std::size_t> columns, const OpenOptions& options,
                           const std::optional<TextCoding>& given)
    : columns_(std::move(columns)),
      coding_(given ? *given : coding_by(options)),
      is_given_(given.has_value()),
      counter_(options.vocabulary) {}

void TextGatherer::add(const std::vector<std::string>& cells) {
  ++rows_;
  if (coding_.tokenizer) {
    const std::string text = joined_text(cells, columns_);
    bool is_cut = false;
    words_ += std::ssize(coding_.tokenizer->encode(text, is_cut));
    empty_rows_ += text.find_first_not_of(' ') == std::string::npos ? 1 : 0;
    cut_rows_ += is_cut ? 1 : 0;
    return;
  }
  text::Words words = words_in(cells, columns_);
  empty_rows_ += words.empty() ? 1 : 0;
  cut_rows_ += std::ssize(words) > coding_.max_length ? 1 : 0;
  words.resize(std::min(std::ssize(words), coding_.max_length));
  words_ += std::ssize(words);
  if (!is_given_) return counter_.add(words);
  const text::Vocabulary& known = coding_.vocabulary;
  known_words_ += std::ssize(words) - std::ranges::count(known.encode(words), known.unknown_id());
}

TextCoding TextGatherer::coding() const {
  TextCoding coding = coding_;
  if (!is_given_ && !coding.tokenizer) coding.vocabulary = counter_.vocabulary();
  return coding;
}

std::string TextGatherer::describe(const TextCoding& coding) const {
  const std::vector<std::int64_t>& counts = coding.vocabulary.counts();
  const std::int64_t known = is_given_ ? known_words_ : std::reduce(counts.begin(), counts.end());
  std::string line = coding.tokenizer
                         ? fmt::format("its tokenizer makes {} of it", count_of(words_, "token"))
                         : fmt::format("a vocabulary of {} knows {} of its {}",
                                       with_commas(coding.vocabulary.size()), with_commas(known),
                                       count_of(words_, "word"));
  if (empty_rows_ > 0) line += "; " + count_of(empty_rows_, "empty text");
  if (cut_rows_ > 0 && !coding.tokenizer)
    line += fmt::format("; {} cut to the first {} words (max_length)", count_of(cut_rows_, "text"),
                        coding.max_length);
  return line;
}

std::vector<std::string> TextGatherer::warnings() const {
  if (!coding_.tokenizer || cut_rows_ == 0) return {};
  return {fmt::format("{} of {} cut to {} tokens (max_length)", with_commas(cut_rows_),
                      count_of(rows_, "text"), coding_.max_length)};
}

}  // namespace covey::data
