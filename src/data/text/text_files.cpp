#include "data/text/text_files.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "covey/table.h"
#include "data/classes.h"
#include "data/open.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"
#include "data/tables/rows.h"
#include "formats/text_encoding.h"
#include "text/unicode.h"

namespace covey::data {
namespace {

struct Texts {
  std::string name;
  Format format = kTextsFormat;
  std::vector<std::string> texts = {};
  /// These have one for each text, or none.
  std::vector<std::string> labels = {};
  std::vector<std::string> files = {};
  std::vector<std::string> errors = {};
  std::filesystem::path folder = {};
  bool are_lines = false;
  std::vector<std::string> notes = {};
  std::vector<std::string> warnings = {};
};

/// Its columns are the texts, any further columns of text, any labels, and any files.
class TextRows final : public Rows {
 public:
  TextRows(std::shared_ptr<const Texts> texts, std::vector<std::string> columns,
           const std::string& target)
      : Rows({texts->name, texts->format, with_others(*texts, std::move(columns), target),
              std::ssize(texts->texts)}),
        texts_(std::move(texts)) {}

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    if (!texts_->errors.empty() && !texts_->errors[row].empty())
      throw DataError(texts_->errors[row]);
    std::ranges::fill(cells, "");
    cells[0] = texts_->texts[row];
    auto last = cells.rbegin();
    if (!texts_->files.empty()) *last++ = texts_->files[row];
    if (!texts_->labels.empty()) *last = texts_->labels[row];
  }

  std::string place_of(std::int64_t row) const override {
    if (!texts_->files.empty()) return (texts_->folder / texts_->files[row]).string();
    return texts_->are_lines ? fmt::format("{}:{}", texts_->name, row + 1)
                             : fmt::format("{}: text {}", texts_->name, row);
  }

  std::vector<std::string> notes() const override { return texts_->notes; }
  std::vector<std::string> warnings() const override { return texts_->warnings; }
  bool are_files() const override { return texts_->format == kTextFilesFormat; }

  std::shared_ptr<const Rows> named_for(const TableCoding& coding) const override {
    if (!coding.text)
      fail<DataError>("{}: these are texts, but the training data had none", texts_->name);
    return std::make_shared<TextRows>(texts_, coding.text->columns,
                                      coding.targets.empty() ? "class" : coding.targets[0].name);
  }

 private:
  static std::vector<std::string> with_others(const Texts& texts, std::vector<std::string> columns,
                                              const std::string& target) {
    if (!texts.labels.empty()) columns.push_back(target);
    if (!texts.files.empty()) columns.emplace_back("file");
    return columns;
  }

  std::shared_ptr<const Texts> texts_;
};

Source open_texts(Texts texts, const OpenOptions& given) {
  OpenOptions options{.on_error = given.on_error,
                      .id = texts.files.empty() ? "" : "file",
                      .text = {"text"},
                      .vocabulary = given.vocabulary,
                      .max_length = given.max_length,
                      .tokenizer = given.tokenizer};
  if (!texts.labels.empty()) options.target = options.categorical = {"class"};
  return open_table(
      std::make_shared<TextRows>(std::make_shared<Texts>(std::move(texts)), options.text, "class"),
      options);
}

bool is_text_file(const std::filesystem::path& path) {
  return is_word(path.extension().string(), ".txt");
}

std::string read_text(const std::filesystem::path& path, const std::string& encoding) {
  std::string bytes = read_file(path);
  const bool is_plain =
      text::find_invalid_utf8(bytes) == std::string::npos && bytes.find('\0') == std::string::npos;
  if (encoding.empty() && is_plain) return bytes;
  if (encoding.empty()) formats::require_no_guess(path);
  const formats::TextFile file(path, encoding);
  return std::string(file.read(0, file.size(), bytes));
}

bool starts_with_header(const std::vector<std::string>& lines, const TextCoding& coding) {
  std::string first = lines.empty() ? "" : lines[0];
  std::erase(first, '"');
  std::ranges::replace_if(
      first, [](char mark) { return mark == '\t' || mark == ';' || mark == '|'; }, ',');
  return std::ranges::any_of(covey::split(first, ','), [&](const std::string& cell) {
    return !cell.starts_with(' ') &&
           folded(cell) == folded(coding.columns[0]);  // Prose has a space there.
  });
}

/// A text for each of the listing's ".txt" files, with its label as its class.
Source open_text_files(const FileListing& listing, const OpenOptions& options) {
  Texts texts{.name = listing.name,
              .format = kTextFilesFormat,
              .folder = listing.folder,
              .notes = listing.notes};
  const auto is_labelled = [&](std::size_t i) {
    return !listing.labels.empty() && !listing.labels[i].empty();
  };
  bool has_classes = false;
  for (std::size_t i = 0; i < listing.files.size(); ++i)
    has_classes = has_classes || (is_labelled(i) && is_text_file(listing.files[i]));
  std::vector<std::string> others;
  for (std::size_t i = 0; i < listing.files.size(); ++i) {
    const bool is_sample = is_text_file(listing.files[i]) && is_labelled(i) == has_classes;
    (is_sample ? texts.files : others).push_back(listing.files[i]);
    if (is_sample && has_classes) texts.labels.push_back(listing.labels[i]);
  }
  if (!others.empty()) {
    texts.warnings.push_back(
        fmt::format("passed over {} of another kind or outside the classes' folders, such as {}",
                    count_of(std::ssize(others), "file"), others[0]));
  }
  texts.texts.resize(texts.files.size());
  texts.errors.resize(texts.files.size());
  for (std::size_t i = 0; i < texts.files.size(); ++i) {
    try {
      texts.texts[i] = read_text(listing.folder / texts.files[i], options.encoding);
    } catch (const DataError& error) {
      if (options.on_error == OnError::fail) throw;
      texts.errors[i] = error.what();
    }
  }
  return open_texts(std::move(texts), options);
}

}  // namespace

std::optional<Source> try_text_files(const Location& location) {
  if (location.is_file()) return std::nullopt;
  const std::vector<std::string>& files = location.listing().files;
  if (files.empty() || 2 * std::ranges::count_if(files, is_text_file) < std::ssize(files) ||
      std::ranges::any_of(files, has_image_extension))
    return std::nullopt;
  return open_text_files(location.listing(), location.options);
}

std::optional<Source> open_bare_text(const std::filesystem::path& path, const OpenOptions& options,
                                     const Preprocessing& preprocessing) {
  const auto table = preprocessing.find<TableCoding>();
  if (!table || !table->text || !is_text_file(path) || !is_present(path) || is_folder(path))
    return std::nullopt;
  if (options.encoding.empty()) formats::require_no_guess(path);
  std::vector<std::string> lines = formats::read_text_lines(path, options.encoding);
  if (table->text->was_in_files) {
    return open_text_files({.name = path.string(),
                            .files = {path.string()},
                            .notes = {"the whole file is one text, as in training"}},
                           options);
  }
  if (starts_with_header(lines, *table->text)) return std::nullopt;
  return open_texts({.name = path.string(),
                     .texts = std::move(lines),
                     .are_lines = true,
                     .notes = {"each line is a text"}},
                    options);
}

Source from_texts(std::vector<std::string> texts, std::vector<std::string> labels,
                  const OpenOptions& options) {
  if (texts.empty()) fail<DataError>("there are no texts");
  require_label_for_each(labels, std::ssize(texts), "text");
  const Source source = open_texts(
      {.name = "the texts", .texts = std::move(texts), .labels = std::move(labels)}, options);
  refuse_unused_options(source, options);
  return with_options(source, options);
}

}  // namespace covey::data
