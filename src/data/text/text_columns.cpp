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

}  // namespace

Tensor text_ids(const std::vector<std::string>& cells, std::span<const std::size_t> columns,
                const TextCoding& coding) {
  text::Words words = words_in(cells, columns);
  words.resize(std::min(std::ssize(words), coding.max_length));
  return {{std::ssize(words)}, coding.vocabulary.encode(words)};
}

TextGatherer::TextGatherer(std::vector<std::size_t> columns, std::int64_t max_length,
                           const text::VocabularyOptions& options,
                           std::optional<text::Vocabulary> given)
    : columns_(std::move(columns)),
      max_length_(max_length),
      counter_(options),
      given_(std::move(given)) {
  kCount.check("max_length", max_length);
}

void TextGatherer::add(const std::vector<std::string>& cells) {
  text::Words words = words_in(cells, columns_);
  empty_rows_ += words.empty() ? 1 : 0;
  cut_rows_ += std::ssize(words) > max_length_ ? 1 : 0;
  words.resize(std::min(std::ssize(words), max_length_));
  words_ += std::ssize(words);
  if (!given_) return counter_.add(words);
  known_words_ +=
      std::ssize(words) - std::ranges::count(given_->encode(words), given_->unknown_id());
}

std::string TextGatherer::describe(const text::Vocabulary& vocabulary) const {
  const std::vector<std::int64_t>& counts = vocabulary.counts();
  const std::int64_t known = given_ ? known_words_ : std::reduce(counts.begin(), counts.end());
  std::string line =
      fmt::format("a vocabulary of {} knows {} of its {}", with_commas(vocabulary.size()),
                  with_commas(known), count_of(words_, "word"));
  if (empty_rows_ > 0) line += "; " + count_of(empty_rows_, "empty text");
  if (cut_rows_ > 0)
    line += fmt::format("; {} cut to the first {} words (max_length)", count_of(cut_rows_, "text"),
                        max_length_);
  return line;
}

}  // namespace covey::data
