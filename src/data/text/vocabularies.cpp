#include "data/text/vocabularies.h"

#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"

namespace covey::data {

std::shared_ptr<const TextCoding> find_text_coding(const Preprocessing& preprocessing) {
  if (const auto table = preprocessing.find<TableCoding>(); table && table->text)
    return {table, &*table->text};
  return preprocessing.before_map ? find_text_coding(*preprocessing.before_map) : nullptr;
}

const text::Vocabulary& vocabulary_of(const Preprocessing& preprocessing) {
  const auto coding = find_text_coding(preprocessing);
  if (!coding) fail<ArgumentError>("only text has a vocabulary; name a table's column as text");
  if (coding->tokenizer) fail<ArgumentError>("its text has a tokenizer, and no vocabulary");
  return coding->vocabulary;
}

const text::Tokenizer& tokenizer_of(const Preprocessing& preprocessing) {
  const auto coding = find_text_coding(preprocessing);
  if (!coding || !coding->tokenizer) fail<ArgumentError>("its data had no tokenizer");
  return *coding->tokenizer;
}

const text::Vocabulary& Source::vocabulary() const {
  return at_place(name_of(*this),
                  [&]() -> auto& { return vocabulary_of(preprocessing_of(*this)); });
}

}  // namespace covey::data
