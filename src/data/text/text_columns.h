#pragma once

// The ids of a table's columns of text.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "covey/open.h"
#include "data/tables/coding.h"
#include "text/word_counter.h"

namespace covey::data {

/// The ids of a row's words.
Tensor text_ids(const std::vector<std::string>& cells, std::span<const std::size_t> columns,
                const TextCoding& coding);

/// Goes through some rows' texts, to make a vocabulary or to see how well a given coding fits.
class TextGatherer {
 public:
  /// Without a `given` coding it makes one, as the options say.
  TextGatherer(std::vector<std::size_t> columns, const OpenOptions& options,
               const std::optional<TextCoding>& given);

  void add(const std::vector<std::string>& cells);

  /// One that it has made names no columns.
  TextCoding coding() const;

  /// For the user, given what `coding` has returned.
  std::string describe(const TextCoding& coding) const;
  std::vector<std::string> warnings() const;

 private:
  std::vector<std::size_t> columns_;
  TextCoding coding_;
  bool is_given_;
  text::WordCounter counter_;
  std::int64_t rows_ = 0;
  std::int64_t words_ = 0;
  std::int64_t known_words_ = 0;
  std::int64_t empty_rows_ = 0;
  std::int64_t cut_rows_ = 0;
};

}  // namespace covey::data
