#include "data/tables/csv_table.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/coding.h"
#include "data/tables/rows.h"
#include "formats/csv.h"

namespace covey::data {
namespace {

class CsvRows final : public Rows {
 public:
  CsvRows(Description described, std::shared_ptr<const formats::CsvFile> file)
      : Rows(std::move(described)), file_(std::move(file)) {}

  void scan(Range range, std::span<const std::size_t>, const Visitor& visit) const override {
    file_->scan(range.first, range.count, visit);
  }

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    file_->read(row, cells);
  }

  std::string place_of(std::int64_t row) const override { return file_->place_of(row); }

  /// Spreadsheets write semicolons where the comma is the decimal mark, but so do other programs.
  Decimal decimal() const override {
    return file_->delimiter() == ';' ? Decimal::unknown : Decimal::likely_point;
  }

  char delimiter() const override { return file_->delimiter(); }

  std::vector<std::string> notes() const override { return file_->notes(); }
  std::vector<std::string> warnings() const override { return file_->warnings(); }

  void require_sure_encoding() const override {
    if (file_->is_encoding_guessed()) formats::require_no_guess(description().name);
  }

  /// Without a header, the columns are those of training in their order, with or without targets.
  std::shared_ptr<const Rows> named_for(const TableCoding& coding) const override {
    const std::int64_t count = std::ssize(file_->columns());
    if (coding.unnamed_columns == 0 || count == coding.unnamed_columns || file_->has_header())
      return nullptr;
    if (count != coding.unnamed_columns - std::ssize(coding.targets)) {
      fail<DataError>(
          "{}: has {} and no header, so it needs the {} of the training file, or those without "
          "the target",
          description().name, count_of(count, "column"), coding.unnamed_columns);
    }
    Description renamed = description();
    renamed.columns.clear();
    for (std::size_t index = 0; std::ssize(renamed.columns) < count; ++index) {
      const std::string name = formats::numbered_column(index);
      if (std::ranges::count(coding.targets, name, &ColumnCoding::name) == 0)
        renamed.columns.push_back(name);
    }
    return std::make_shared<CsvRows>(std::move(renamed), file_);
  }

 private:
  std::shared_ptr<const formats::CsvFile> file_;
};

}  // namespace

Source open_csv(const std::filesystem::path& path, const OpenOptions& options) {
  const auto file = std::make_shared<formats::CsvFile>(
      path, formats::CsvOptions{options.delimiter, options.encoding, options.header != false});
  const Rows::Description description{path.string(),
                                      file->delimiter() == '\t' ? kTsvFormat : kCsvFormat,
                                      file->columns(), file->row_count(), path.parent_path()};
  return open_table(std::make_shared<CsvRows>(description, file), options);
}

std::optional<Source> try_csv(const Location& location) {
  if (!location.is_text()) return std::nullopt;
  return open_csv(location.path, location.options);
}

OpenOptions options_like(const Preprocessing& preprocessing, const Location& location) {
  OpenOptions options = location.options;
  const auto coding = preprocessing.find<TableCoding>();
  if (!coding || !location.is_file() || !formats::looks_like_text(location.start())) return options;
  if (coding->unnamed_columns > 0) options.header = options.header.value_or(false);
  // Otherwise a table of two columns would pass for a list of pictures.
  const std::string line = location.start().substr(0, location.start().find('\n'));
  if (!coding->image.empty() && line.find(coding->image) != std::string::npos &&
      line.find('.') == std::string::npos)
    options.image = coding->image;
  return options;
}

}  // namespace covey::data
