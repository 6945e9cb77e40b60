#include "data/tables/csv_table.h"

#include "data/tables/rows.h"
#include "formats/csv.h"

namespace covey::data {
namespace {

class CsvRows final : public Rows {
 public:
  CsvRows(const std::string& name, std::unique_ptr<const formats::CsvFile> file)
      : Rows({name, file->delimiter() == '\t' ? "tsv" : "csv", file->columns(), file->row_count()}),
        file_(std::move(file)) {}

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    file_->read(row, cells);
  }

  std::string place_of(std::int64_t row) const override { return file_->place_of(row); }

  /// Spreadsheets write semicolons where the comma is the decimal mark, but so do other programs.
  Decimal decimal() const override {
    return file_->delimiter() == ';' ? Decimal::unknown : Decimal::likely_point;
  }

  std::vector<std::string> notes() const override { return file_->notes(); }

  void require_sure_encoding() const override {
    if (file_->is_encoding_guessed()) formats::require_no_guess(description().name);
  }

 private:
  std::unique_ptr<const formats::CsvFile> file_;
};

}  // namespace

Source open_csv(const std::filesystem::path& path, const OpenOptions& options) {
  auto file = std::make_unique<formats::CsvFile>(
      path, formats::CsvOptions{options.delimiter, options.encoding});
  return open_table(std::make_shared<CsvRows>(path.string(), std::move(file)), options);
}

}  // namespace covey::data
