#include "covey/tokenizer.h"

#include "base/bounds.h"
#include "base/checksum.h"
#include "formats/hub.h"
#include "text/subwords/added_tokens.h"
#include "text/subwords/tokenizer_files.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

/// The special ids around those of a text.
struct Frame {
  Ids before;
  Ids after;

  std::int64_t size() const { return std::ssize(before) + std::ssize(after); }
};

Frame read_template(const Definition& definition) {
  Frame frame;
  int texts = 0;
  for (const Definition& item : definition.at("single")) {
    // A text's tokens all have the type 0 here.
    if (formats::is_set(item.front(), "type_id")) formats::refuse_setting(item.front(), "type_id");
    if (item.contains("Sequence")) {
      ++texts;
      continue;
    }
    const std::string name = item.at("SpecialToken").at("id");
    for (const Definition& id : definition.at("special_tokens").at(name).at("ids"))
      (texts == 0 ? frame.before : frame.after).push_back(read_id(id));
  }
  if (texts != 1) formats::refuse_setting(definition, "single");
  return frame;
}

Frame read_post_processor(const Definition& definition) {
  if (definition.is_null()) return {};
  const std::string type = definition.at("type");
  if (type == "ByteLevel") return {};  // It only moves offsets.
  if (type == "TemplateProcessing") return read_template(definition);
  if (type == "BertProcessing" || type == "RobertaProcessing")
    return {{read_id(definition.at("cls").at(1))}, {read_id(definition.at("sep").at(1))}};
  if (type != "Sequence") refuse_step("post-processor", type);
  Frame frame;
  for (const Definition& step : definition.at("processors")) {
    const auto [before, after] = read_post_processor(step);
    frame.before.insert(frame.before.begin(), before.begin(), before.end());
    frame.after.insert(frame.after.end(), after.begin(), after.end());
  }
  return frame;
}

}  // namespace

struct Tokenizer::Steps {
  explicit Steps(const Definition& document)
      : normalize(read_normalizer(document.value("normalizer", Definition()))),
        pre_tokenize(read_pre_tokenizer(document.value("pre_tokenizer", Definition()))),
        model(read_subword_model(document.at("model"))),
        frame(read_post_processor(document.value("post_processor", Definition()))) {
    for (const Definition& token : document.value("added_tokens", Definition::array())) {
      const std::string content = token.at("content");
      if (formats::is_set(token, "normalized")) {
        normal_tokens.add(normalize(content), token);
      } else {
        raw_tokens.add(content, token);
      }
      const std::int32_t id = read_id(token.at("id"));
      if (std::ssize(model.tokens) <= id) model.tokens.resize(id + 1);
      model.tokens[id] = content;
    }
    for (const std::string& token : model.tokens)
      checksum = crc32c({token.c_str(), token.size() + 1}, checksum);
    if (!formats::is_set(document, "truncation")) return;
    const Definition& truncation = document.at("truncation");
    max_length = read_id(truncation.at("max_length"));
    keeps_end = truncation.value("direction", "Right") == "Left";
  }

  void add_ids(std::string_view text, bool starts_text, Ids& ids) const {
    const std::string normal = normalize(text);
    std::vector<Piece> pieces;
    for (const auto& [part, id] : normal_tokens.split(normal)) {
      if (id) {
        ids.push_back(*id);
        continue;
      }
      pieces.clear();
      pre_tokenize({std::string(part), starts_text && part.data() == normal.data()}, pieces);
      for (const Piece& piece : pieces) model.add_ids(piece.text, ids);
    }
  }

  std::string json;
  /// Those that are found before the text is normalised, and after.
  AddedTokens raw_tokens;
  AddedTokens normal_tokens;
  Normalizer normalize;
  PreTokenizer pre_tokenize;
  SubwordModel model;
  Frame frame;
  std::int64_t max_length = 0;
  bool keeps_end = false;
  std::uint32_t checksum = 0;
};

Tokenizer::Tokenizer(const std::filesystem::path& source, const TokenizerOptions& options) {
  const formats::HubRequest request{holds_tokenizer, R"(--include "*.json" --include vocab.txt)"};
  const bool is_name =
      !is_present(source) && formats::is_hub_name(source) && source.extension() != ".json";
  std::string json = read_tokenizer_json(
      is_name ? formats::find_on_hub(source.string(), request, options.download) : source);
  *this = at_place(source.string(), [&] { return from_json(std::move(json)); });
  if (options.max_length != 0) *this = with_max_length(options.max_length);
}

Tokenizer Tokenizer::from_json(std::string json) {
  const auto steps = formats::read_json<Definition>(
      json, [](const Definition& document) { return std::make_shared<Steps>(document); });
  steps->json = std::move(json);
  Tokenizer tokenizer;
  tokenizer.steps_ = steps;
  return tokenizer.with_max_length(steps->max_length);
}

const std::string& Tokenizer::to_json() const { return steps_->json; }

Tokenizer Tokenizer::with_max_length(std::int64_t max_length) const {
  kCountOrZero.check("max_length", max_length);
  if (max_length != 0 && max_length <= steps_->frame.size()) {
    fail<ArgumentError>("max_length is {}, which leaves no room beside the {} special tokens",
                        max_length, steps_->frame.size());
  }
  Tokenizer changed = *this;
  changed.max_length_ = max_length;
  return changed;
}

Ids Tokenizer::encode(std::string_view text) const {
  bool is_cut = false;
  return encode(text, is_cut);
}

Ids Tokenizer::encode(std::string_view text, bool& is_cut) const {
  require_utf8(text);
  Ids ids;
  for (const auto& [part, id] : steps_->raw_tokens.split(text)) {
    if (id) {
      ids.push_back(*id);
    } else {
      steps_->add_ids(part, part.data() == text.data(), ids);
    }
  }
  const Frame& frame = steps_->frame;
  const std::int64_t excess = max_length_ == 0 ? 0 : std::ssize(ids) + frame.size() - max_length_;
  is_cut = excess > 0;
  if (is_cut) {
    const auto first = steps_->keeps_end ? ids.begin() : ids.end() - excess;
    ids.erase(first, first + excess);
  }
  ids.insert(ids.begin(), frame.before.begin(), frame.before.end());
  ids.insert(ids.end(), frame.after.begin(), frame.after.end());
  return ids;
}

std::int64_t Tokenizer::size() const { return std::ssize(steps_->model.tokens); }

const std::string& Tokenizer::id_to_token(std::int64_t id) const {
  Bounds{0, static_cast<double>(size() - 1)}.check("the id", id);
  return steps_->model.tokens[id];
}

std::uint32_t Tokenizer::checksum() const { return std::max(steps_->checksum, 1U); }

}  // namespace covey::text
