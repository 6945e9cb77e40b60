#include "data/text/vocabularies.h"

#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"

namespace covey::data {

std::shared_ptr<const text::Vocabulary> find_vocabulary(const Preprocessing& preprocessing) {
  if (const auto table = preprocessing.find<TableCoding>(); table && table->text)
    return {table, &table->text->vocabulary};
  return preprocessing.before_map ? find_vocabulary(*preprocessing.before_map) : nullptr;
}

const text::Vocabulary& vocabulary_of(const Preprocessing& preprocessing) {
  if (const auto found = find_vocabulary(preprocessing)) return *found;
  fail<ArgumentError>("only text has a vocabulary; name a table's column as text");
}

const text::Vocabulary& Source::vocabulary() const {
  return at_place(name_of(*this),
                  [&]() -> auto& { return vocabulary_of(preprocessing_of(*this)); });
}

}  // namespace covey::data
