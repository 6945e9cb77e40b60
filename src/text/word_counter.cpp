#include "text/word_counter.h"

#include <algorithm>
#include <set>

#include "base/bounds.h"

namespace covey::text {

WordCounter::WordCounter(const VocabularyOptions& options) : options_(options) {
  kCount.check("min_count", options.min_count);
  if (options.max_size != 0) Bounds{5, kCount.high}.check("max_size", options.max_size);
}

void WordCounter::add(const Words& sentence) {
  for (const std::string& word : sentence)
    ++entries_.try_emplace(word, Entry{0, entries_.size()}).first->second.count;
}

Vocabulary WordCounter::vocabulary(const SpecialWords& special) const {
  std::vector<const decltype(entries_)::value_type*> ranked;
  for (const auto& entry : entries_) {
    if (entry.second.count >= options_.min_count && entry.first != special.pad_word)
      ranked.push_back(&entry);
  }
  std::ranges::sort(ranked, {}, [](const auto* entry) {
    return std::pair(-entry->second.count, entry->second.order);
  });
  const std::set<std::string> specials = {special.start_word, special.end_word,
                                          special.unknown_word, special.pad_word};
  std::int64_t room =
      options_.max_size > 0 ? options_.max_size - std::ssize(specials) : std::ssize(ranked);
  Words words = {special.pad_word};
  std::vector<std::int64_t> counts = {0};
  for (const auto* entry : ranked) {
    if (!specials.contains(entry->first) && room-- <= 0) continue;
    words.push_back(entry->first);
    counts.push_back(entry->second.count);
  }
  return Vocabulary(std::move(words), std::move(counts), special);
}

Vocabulary create_vocab(const std::vector<Words>& sentences, const VocabularyOptions& options,
                        const SpecialWords& special) {
  WordCounter counter(options);
  for (const Words& sentence : sentences) counter.add(sentence);
  return counter.vocabulary(special);
}

}  // namespace covey::text
