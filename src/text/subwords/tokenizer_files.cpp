#include "text/subwords/tokenizer_files.h"

#include "base/wording.h"
#include "text/subwords/steps.h"
#include "text/unicode.h"

namespace covey::text {
namespace {

constexpr const char* kTokenizerFile = "tokenizer.json";
constexpr const char* kWordPieceFile = "vocab.txt";

Definition read_if_present(const std::filesystem::path& path) {
  if (!is_present(path)) return Definition::object();
  return formats::read_json_file<Definition>(path, std::identity());
}

/// What transformers makes of a "vocab.txt" and the `settings` of its "tokenizer_config.json".
Definition bert_tokenizer(const std::string& lines, const Definition& settings,
                          const Definition& added) {
  const auto kind = formats::value_or<std::string>(settings, "tokenizer_class", "BertTokenizer");
  if (!kind.starts_with("BertTokenizer") && !kind.starts_with("DistilBertTokenizer"))
    formats::refuse_setting(settings, "tokenizer_class");
  if (!formats::value_or(settings, "do_basic_tokenize", true))
    formats::refuse_setting(settings, "do_basic_tokenize");
  if (formats::is_set(settings, "never_split")) formats::refuse_setting(settings, "never_split");
  require_utf8(lines);

  Definition ids = Definition::object();
  std::size_t count = 0;
  for (std::string& line : split(lines, '\n')) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) ids[line] = count;
    ++count;
  }
  std::map<std::string, Definition> tokens;
  for (const auto& entry : added.items())
    tokens[entry.key()] = {{"id", entry.value()}, {"content", entry.key()}, {"normalized", true}};
  const auto special = [&](const char* key, const char* usual) {
    const Definition given = formats::value_or(settings, key, Definition(usual));
    const std::string content = given.is_object() ? given.at("content") : given;
    if (ids.contains(content)) tokens[content] = {{"id", ids.at(content)}, {"content", content}};
    return content;
  };
  special("pad_token", "[PAD]");
  special("mask_token", "[MASK]");
  const std::string first = special("cls_token", "[CLS]");
  const std::string last = special("sep_token", "[SEP]");
  Definition whole = {
      {"version", "1.0"},
      {"normalizer",
       {{"type", "BertNormalizer"},
        {"clean_text", true},
        {"handle_chinese_chars", formats::value_or(settings, "tokenize_chinese_chars", true)},
        {"strip_accents", settings.value("strip_accents", Definition())},
        {"lowercase", formats::value_or(settings, "do_lower_case", true)}}},
      {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
      {"post_processor",
       {{"type", "BertProcessing"},
        {"cls", {first, ids.at(first)}},
        {"sep", {last, ids.at(last)}}}},
      {"model",
       {{"type", "WordPiece"},
        {"unk_token", special("unk_token", "[UNK]")},
        {"continuing_subword_prefix", "##"},
        {"max_input_chars_per_word", 100},
        {"vocab", ids}}}};
  const Definition listed = settings.value("added_tokens_decoder", Definition::object());
  for (const auto& entry : listed.items())
    (tokens[entry.value().at("content")] = entry.value())["id"] = Definition::parse(entry.key());
  for (auto& [content, token] : tokens) {
    for (const char* flag : {"single_word", "lstrip", "rstrip", "normalized"})
      token.emplace(flag, false);
    token.emplace("special", !token.at("normalized"));
    whole["added_tokens"].push_back(token);
  }
  return whole;
}

}  // namespace

bool holds_tokenizer(const std::filesystem::path& folder) {
  return is_present(folder / kTokenizerFile) || is_present(folder / kWordPieceFile);
}

std::string read_tokenizer_json(const std::filesystem::path& source) {
  if (!is_folder(source)) return read_file(source);
  if (is_present(source / kTokenizerFile)) return read_file(source / kTokenizerFile);
  if (!holds_tokenizer(source)) {
    fail<MissingFileError>(
        "{}: has neither {} nor {}; transformers' AutoTokenizer writes the first with "
        "save_pretrained",
        source.string(), kTokenizerFile, kWordPieceFile);
  }
  const std::string lines = read_file(source / kWordPieceFile);
  const std::string settings = read_if_present(source / "tokenizer_config.json").dump();
  const Definition added = read_if_present(source / "added_tokens.json");
  return at_place(source.string(), [&] {
    return formats::read_json<Definition>(
        settings, [&](const Definition& own) { return bert_tokenizer(lines, own, added).dump(); });
  });
}

}  // namespace covey::text
