#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "covey/text.h"

namespace covey::text {

/// What `create_vocab` does, a sentence at a time.
class WordCounter {
 public:
  explicit WordCounter(const VocabularyOptions& options);

  void add(const Words& sentence);
  Vocabulary vocabulary(const SpecialWords& special = {}) const;

 private:
  struct Entry {
    std::int64_t count;
    /// How many other words had been seen before it.
    std::size_t order;
  };

  VocabularyOptions options_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace covey::text
