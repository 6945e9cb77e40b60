#include "base/fail.h"
#include "data/arrays/array_files.h"
#include "data/arrays/arrays.h"
#include "data/modality.h"
#include "data/sample_reader.h"
#include "formats/json.h"

namespace covey::data {
namespace {

void save_names(const Preprocessing& preprocessing, formats::Json& json) {
  if (const auto [names] = preprocessing.get<NamedColumns>(); !names.empty())
    json["input_columns"] = names;
}

void load_names(const formats::Json& json, Preprocessing& preprocessing) {
  if (json.contains("input_columns"))
    json.at("input_columns").get_to(preprocessing.edit<NamedColumns>().names);
}

void explain_missing_labels(const Source& source) {
  if (format_of(source) != kIdxFormat) return;
  fail<DataError>(
      "{}: no labels file was found beside it; its name should be the same, with "
      "\"labels\" for \"images\" and \"idx1\" for \"idx3\"",
      name_of(source));
}

}  // namespace

const Modality kArrayModality{
    .save = save_names, .load = load_names, .explain_missing_targets = explain_missing_labels};

}  // namespace covey::data
