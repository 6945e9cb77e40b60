// The three ways to cut a word into tokens.

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <unordered_map>

#include "base/wording.h"
#include "text/subwords/steps.h"

namespace covey::text {
namespace {

constexpr std::int32_t kNoToken = -1;

class TokenIds {
 public:
  void add(const std::string& token, std::int32_t id) {
    ids_[token] = id;
    longest_ = std::max(longest_, token.size());
  }

  std::int32_t find(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? kNoToken : found->second;
  }

  std::int32_t require(std::string_view token) const {
    const std::int32_t id = find(token);
    if (id == kNoToken) fail<DataError>("the vocabulary lacks the token {}", in_quotes(token));
    return id;
  }

  /// In bytes.
  std::size_t longest() const { return longest_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> ids_;
  std::size_t longest_ = 0;
};

/// Also lists them in `tokens`.
TokenIds read_token_ids(const Definition& vocabulary, std::vector<std::string>& tokens) {
  TokenIds ids;
  for (const auto& entry : vocabulary.items()) {
    const std::int32_t id = read_id(entry.value());
    ids.add(entry.key(), id);
    if (std::ssize(tokens) <= id) tokens.resize(id + 1);
    tokens[id] = entry.key();
  }
  return ids;
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

/// The longest token that fits, again and again.
class WordPiece {
 public:
  WordPiece(const Definition& definition, std::vector<std::string>& tokens)
      : ids_(read_token_ids(definition.at("vocab"), tokens)),
        unknown_(ids_.require(definition.at("unk_token").get<std::string>())),
        prefix_(definition.at("continuing_subword_prefix")),
        most_characters_(read_id(definition.at("max_input_chars_per_word"))) {}

  void operator()(std::string_view word, Ids& ids) const {
    if (std::ranges::count_if(word, starts_character) > most_characters_)
      return ids.push_back(unknown_);
    const std::size_t before = ids.size();
    for (std::string token; !word.empty(); token = prefix_) {
      const std::size_t prefix = token.size();
      token += word.substr(0, ids_.longest());
      std::int32_t id = kNoToken;
      while (token.size() > prefix && (id = ids_.find(token)) == kNoToken) token.pop_back();
      if (id == kNoToken) {
        ids.resize(before);
        return ids.push_back(unknown_);
      }
      ids.push_back(id);
      word.remove_prefix(token.size() - prefix);
    }
  }

 private:
  TokenIds ids_;
  std::int32_t unknown_;
  std::string prefix_;
  std::int64_t most_characters_;
};

/// Neighbours are joined, in the order in which their pairs were learnt.
class BytePairs {
 public:
  BytePairs(const Definition& definition, std::vector<std::string>& tokens)
      : ids_(read_token_ids(definition.at("vocab"), tokens)),
        fuses_unknown_(formats::is_set(definition, "fuse_unk")),
        prefers_whole_words_(formats::is_set(definition, "ignore_merges")) {
    for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
      if (formats::is_set(definition, key)) formats::refuse_setting(definition, key);
    }
    if (formats::is_set(definition, "unk_token"))
      unknown_ = ids_.require(definition.at("unk_token").get<std::string>());
    std::int32_t rank = 0;
    for (const Definition& merge : definition.at("merges")) {
      const auto pair = merge.is_string() ? split(merge.get<std::string>(), ' ')
                                          : merge.get<std::vector<std::string>>();
      if (pair.size() != 2) fail<DataError>("merge {} is not a pair of tokens", rank);
      merges_[key_of(ids_.require(pair[0]), ids_.require(pair[1]))] = {
          rank++, ids_.require(pair[0] + pair[1])};
    }
  }

  void operator()(std::string_view word, Ids& ids) const {
    if (prefers_whole_words_ && ids_.find(word) != kNoToken) return ids.push_back(ids_.find(word));
    std::vector<Symbol> symbols = characters_of(word);
    const auto merge_at = [&](int place) -> const Merge* {
      if (place < 0 || symbols[place].next == std::ssize(symbols)) return nullptr;
      const auto found = merges_.find(key_of(symbols[place].id, symbols[symbols[place].next].id));
      return found == merges_.end() ? nullptr : &found->second;
    };
    // By rank, and then from the left. An entry may have been overtaken by another merge.
    std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> due;
    const auto offer = [&](int place) {
      if (const Merge* merge = merge_at(place)) due.emplace(merge->rank, place);
    };
    for (int place = 0; place < std::ssize(symbols); ++place) offer(place);
    while (!due.empty()) {
      const auto [rank, place] = due.top();
      due.pop();
      const Merge* merge = merge_at(place);
      if (merge == nullptr || merge->rank != rank) continue;
      Symbol& left = symbols[place];
      Symbol& right = symbols[left.next];
      left = {merge->id, left.previous, right.next};
      right.id = kNoToken;
      if (left.next < std::ssize(symbols)) symbols[left.next].previous = place;
      offer(left.previous);
      offer(place);
    }
    for (const Symbol& symbol : symbols) {
      if (symbol.id != kNoToken) ids.push_back(symbol.id);
    }
  }

 private:
  struct Merge {
    std::int32_t rank;
    std::int32_t id;
  };
  struct Symbol {
    std::int32_t id;
    int previous;
    int next;
  };

  static std::uint64_t key_of(std::uint32_t left, std::uint32_t right) {
    return std::uint64_t{left} << 32U | right;
  }

  /// Without an unknown token, those that are no token are left out.
  std::vector<Symbol> characters_of(std::string_view word) const {
    std::vector<Symbol> symbols;
    for (bool was_known = true; !word.empty(); word.remove_prefix(first_character(word).size())) {
      const std::int32_t id = ids_.find(first_character(word));
      const auto place = static_cast<int>(symbols.size());
      if (id != kNoToken || (unknown_ != kNoToken && (was_known || !fuses_unknown_)))
        symbols.push_back({id != kNoToken ? id : unknown_, place - 1, place + 1});
      was_known = id != kNoToken;
    }
    return symbols;
  }

  TokenIds ids_;
  std::int32_t unknown_ = kNoToken;
  bool fuses_unknown_;
  bool prefers_whole_words_;
  std::unordered_map<std::uint64_t, Merge> merges_;
};

/// The cut whose tokens are the likeliest together.
class Unigram {
 public:
  Unigram(const Definition& definition, std::vector<std::string>& tokens) {
    constexpr double kPenaltyOfUnknown = 10;
    for (const Definition& entry : definition.at("vocab")) {
      ids_.add(tokens.emplace_back(entry.at(0)), static_cast<std::int32_t>(scores_.size()));
      unknown_score_ =
          std::min(unknown_score_, scores_.emplace_back(entry.at(1)) - kPenaltyOfUnknown);
    }
    if (!definition.at("unk_id").is_null()) unknown_ = read_id(definition.at("unk_id"));
    if (unknown_ >= std::ssize(tokens)) fail<DataError>("its unk_id is beyond its vocabulary");
  }

  void operator()(std::string_view word, Ids& ids) const {
    // The best way to cut the word up to each byte, by its last token.
    struct Way {
      double score;
      std::size_t start;
      std::int32_t id;
    };
    std::vector<std::optional<Way>> best(word.size() + 1);
    best[0] = Way{};
    for (std::size_t start = 0; start < word.size(); ++start) {
      if (!starts_character(word[start])) continue;
      const auto offer = [&](std::size_t size, std::int32_t id, double own) {
        const double score = best[start]->score + own;
        if (!best[start + size] || score > best[start + size]->score)
          best[start + size] = Way{score, start, id};
      };
      const std::string_view rest = word.substr(start);
      for (std::size_t size = 1; size <= std::min(rest.size(), ids_.longest()); ++size) {
        const std::int32_t id = ids_.find(rest.substr(0, size));
        if (id != kNoToken) offer(size, id, scores_[id]);
      }
      if (const std::string_view first = first_character(rest); ids_.find(first) == kNoToken) {
        if (unknown_ == kNoToken)
          fail<DataError>("the tokenizer has no token for {}, and no unknown one",
                          in_quotes(first));
        offer(first.size(), unknown_, unknown_score_);
      }
    }
    Ids backwards;
    for (std::size_t end = word.size(); end > 0; end = best[end]->start) {
      if (best[end]->id != unknown_ || backwards.empty() || backwards.back() != unknown_)
        backwards.push_back(best[end]->id);
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
  }

 private:
  TokenIds ids_;
  std::vector<double> scores_;
  std::int32_t unknown_ = kNoToken;
  double unknown_score_ = HUGE_VAL;
};

}  // namespace

std::int32_t read_id(const Definition& number) {
  constexpr std::uint64_t kMostIds = 1 << 22;
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() >= kMostIds)
    fail<DataError>("{} is not a whole number from 0 to {}", in_quotes(number.dump()),
                    kMostIds - 1);
  return number.get<std::int32_t>();
}

SubwordModel read_subword_model(const Definition& definition) {
  // Older files leave the type out.
  const std::string type =
      formats::value_or<std::string>(definition, "type",
                                     definition.contains("merges")   ? "BPE"
                                     : definition.contains("unk_id") ? "Unigram"
                                                                     : "WordPiece");
  if (formats::is_set(definition, "byte_fallback"))
    formats::refuse_setting(definition, "byte_fallback");
  SubwordModel model;
  if (type == "WordPiece") {
    model.add_ids = WordPiece(definition, model.tokens);
  } else if (type == "BPE") {
    model.add_ids = BytePairs(definition, model.tokens);
  } else if (type == "Unigram") {
    model.add_ids = Unigram(definition, model.tokens);
  } else {
    refuse_step("tokenizer model", type);
  }
  return model;
}

}  // namespace covey::text
