// Any bytes as a CSV file: opened, fitted, split, and coded again as new data.

#include "formats/csv.h"
#include "data/sample_keys.h"
#include "data/sample_reader.h"
#include "data/tables/csv_table.h"
#include "input_file.h"

namespace {

using namespace covey;

void read_all(const data::Source& source) {
  const data::SampleReader& reader = source.reader();
  const data::Wanted wanted(reader.schema().fields.size(), true);
  for (std::int64_t index = 0; index < reader.description().size; ++index) {
    try {
      formats::csv_cell(data::id_of(source, index));
      reader.fetch({index}, wanted);
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const fuzz::InputAsFile input(bytes, size);
  try {
    const std::vector<std::string> names = formats::CsvFile(input.path()).columns();
    data::OpenOptions options{.on_error = data::OnError::skip, .time = names.front()};
    if (size % 2 == 0) options.target = {names.back()};
    if (size % 3 == 0) options.group = options.id = names[names.size() / 2];
    if (size % 5 == 0) options.text = {names[names.size() / 3]};
    if (size % 5 == 1) options.window = {.length = 2};
    const data::Source table = data::open_csv(input.path(), options);
    read_all(table);
    read_all(table.reader().reinterpreted(
        data::preprocessing_of(table.reader().subset(data::IndexList::counting(1)))));
    covey::data::split_keys(table, data::SplitMethod::group);
    covey::data::split_keys(table, data::SplitMethod::time);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
