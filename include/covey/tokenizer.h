#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "covey/export.h"
#include "covey/text.h"

namespace covey::text {

struct TokenizerOptions {
  /// The most ids of a text, special ones included; by default what the file says, if anything.
  std::int64_t max_length = 0;
  /// Is called for a name that the Hugging Face cache lacks, to put its tokenizer there. Without
  /// it, the error says how to get that.
  std::function<void(const std::string& name)> download = nullptr;
};

/// Turns texts into the ids that a pretrained network knows, as Hugging Face's `tokenizers` does.
/// Copies are handles to the same tokenizer, which never changes, and any number of threads may use
/// it.
class COVEY_API Tokenizer {
 public:
  /// `source` is a "tokenizer.json", a folder that has one or BERT's "vocab.txt", or a name in the
  /// Hugging Face cache. A step that Covey does not implement is a `DataError` that names it.
  explicit Tokenizer(const std::filesystem::path& source, const TokenizerOptions& options = {});

  /// The text of a "tokenizer.json", and back.
  static Tokenizer from_json(std::string json);
  const std::string& to_json() const;

  /// With the special ids around them, cut to `max_length`, and without padding.
  Ids encode(std::string_view text) const;

  /// How many ids there are, and the token that one stands for.
  std::int64_t size() const;
  const std::string& id_to_token(std::int64_t id) const;

  /// 0 stands for no limit.
  std::int64_t max_length() const { return max_length_; }
  Tokenizer with_max_length(std::int64_t max_length) const;

  bool operator==(const Tokenizer& other) const {
    return max_length_ == other.max_length_ && to_json() == other.to_json();
  }

  /// For Covey's own use.
  Ids encode(std::string_view text, bool& is_cut) const;
  /// Of the tokens and their ids; never 0.
  std::uint32_t checksum() const;

 private:
  struct Steps;
  Tokenizer() = default;

  std::shared_ptr<const Steps> steps_;
  std::int64_t max_length_ = 0;
};

}  // namespace covey::text
