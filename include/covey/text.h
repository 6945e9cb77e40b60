#pragma once

// Words, their ids, and batches of those. All text is UTF-8, and any thread may call anything here.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/export.h"
#include "covey/lookup_table.h"
#include "covey/tensor.h"

namespace covey::text {

using Words = std::vector<std::string>;
using Ids = std::vector<std::int32_t>;

struct SentenceOptions {
  /// Put before and after the others, unless they are empty.
  std::string start_word = "<S>";
  std::string end_word = "</S>";
  /// For texts of several sentences: periods are split off words other than the last too, but not
  /// off the likes of "u.s." and "mr.".
  bool inner_periods = false;
};

/// Normalises `sentence` (NFKC), lower-cases it, and splits it as the Penn Treebank does; Chinese
/// and Japanese by character. Bytes that are not UTF-8 are a `DataError`.
COVEY_API Words process_sentence(std::string_view sentence, const SentenceOptions& options = {});

/// Those that a vocabulary lacks are added at its end, in this order.
struct SpecialWords {
  std::string start_word = "<S>";
  std::string end_word = "</S>";
  std::string unknown_word = "<UNK>";
  std::string pad_word = "<PAD>";
};

/// Words and their ids, which count from 0. Copies are handles to the same list, which never
/// changes.
class COVEY_API Vocabulary {
 public:
  /// `words` in the order of their ids: none twice, and none empty or with a space. `counts`, if
  /// there are any, say how often each occurred.
  explicit Vocabulary(Words words, std::vector<std::int64_t> counts = {},
                      const SpecialWords& special = {});

  /// A file has a line "word count" for each id, as TensorLayer's does.
  static Vocabulary load(const std::filesystem::path& path, const SpecialWords& special = {});
  void save(const std::filesystem::path& path) const;

  std::int64_t size() const { return std::ssize(words()); }
  const Words& words() const;
  const std::vector<std::int64_t>& counts() const;

  std::int32_t start_id() const;
  std::int32_t end_id() const;
  std::int32_t unknown_id() const;
  std::int32_t pad_id() const;

  /// What it does not have gives the unknown id, or the unknown word.
  std::int32_t word_to_id(std::string_view word) const;
  const std::string& id_to_word(std::int64_t id) const;

  /// The same for many.
  Ids encode(const Words& words) const;
  Words decode(std::span<const std::int32_t> ids) const;

  /// A table for graphs, from the ids of `other` to this vocabulary's ids of the same words. So
  /// models with vocabularies of their own can read data that was coded once.
  LookupTable lookup_table(const Vocabulary& other) const;

  /// Whether both have the same words under the same ids.
  bool operator==(const Vocabulary& other) const { return words() == other.words(); }

 private:
  struct Contents;

  std::shared_ptr<const Contents> contents_;
};

struct VocabularyOptions {
  /// Words that occur less often are left out.
  std::int64_t min_count = 1;
  /// The most ids, the four special ones among them; 0 means no limit.
  std::int64_t max_size = 0;

  bool operator==(const VocabularyOptions&) const = default;
};

/// The pad word, whose id is therefore 0, and then the words by falling count, with ties in the
/// order of their first appearance.
COVEY_API Vocabulary create_vocab(const std::vector<Words>& sentences,
                                  const VocabularyOptions& options = {},
                                  const SpecialWords& special = {});

/// The start of a sequence, or its end.
enum class Side : std::uint8_t { pre, post };

struct PadOptions {
  /// By default that of the longest.
  std::optional<std::int64_t> max_length = std::nullopt;
  /// Where `value` is added. Layers that take lengths need `post`.
  Side padding = Side::post;
  /// Where longer sequences are cut: `pre` keeps the tail.
  Side truncating = Side::pre;
  double value = 0;
};

/// Sequences [length, ...] of one type as one tensor [count, max_length, ...].
COVEY_API Tensor pad_sequences(const std::vector<Tensor>& sequences,
                               const PadOptions& options = {});
COVEY_API Tensor pad_sequences(const std::vector<Ids>& sequences, const PadOptions& options = {});

/// For `padded` [count, time, ...], booleans [count, time] that are true up to each row's last step
/// that is not all `value`.
COVEY_API Tensor padding_mask(const Tensor& padded, double value = 0);

/// Each of `sequences` with `id` before it, or after it.
COVEY_API std::vector<Ids> add_start_id(std::vector<Ids> sequences, std::int32_t id);
COVEY_API std::vector<Ids> add_end_id(std::vector<Ids> sequences, std::int32_t id);

/// Cuts a stream into `batch_size` rows, and those into batches of "x" and "y" [batch_size, steps],
/// where "y" is one step ahead. Each row goes on in the next batch, so a state can be carried.
COVEY_API std::vector<NamedTensors> language_model_batches(std::span<const std::int32_t> ids,
                                                           std::int64_t batch_size,
                                                           std::int64_t steps);

}  // namespace covey::text
