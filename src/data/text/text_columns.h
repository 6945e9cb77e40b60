#pragma once

// The words in a table's columns of text.

#include <span>

#include "data/tables/coding.h"
#include "text/word_counter.h"

namespace covey::data {

inline constexpr std::int64_t kUsualMaxLength = 512;

/// The ids of a row's words.
Tensor text_ids(const std::vector<std::string>& cells, std::span<const std::size_t> columns,
                const TextCoding& coding);

/// Goes through some rows' texts, to make a vocabulary or to see how well a given one fits.
class TextGatherer {
 public:
  /// Without a `given` vocabulary it makes one.
  TextGatherer(std::vector<std::size_t> columns, std::int64_t max_length,
               const text::VocabularyOptions& options, std::optional<text::Vocabulary> given);

  void add(const std::vector<std::string>& cells);

  text::Vocabulary vocabulary() const { return given_ ? *given_ : counter_.vocabulary(); }

  /// For the user, given what `vocabulary` has returned.
  std::string describe(const text::Vocabulary& vocabulary) const;

 private:
  std::vector<std::size_t> columns_;
  std::int64_t max_length_;
  text::WordCounter counter_;
  std::optional<text::Vocabulary> given_;
  std::int64_t words_ = 0;
  std::int64_t known_words_ = 0;
  std::int64_t empty_rows_ = 0;
  std::int64_t cut_rows_ = 0;
};

}  // namespace covey::data
