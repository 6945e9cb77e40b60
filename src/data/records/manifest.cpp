#include "data/records/manifest.h"

#include <algorithm>

#include "base/dtype.h"
#include "data/tables/coding.h"
#include "formats/json.h"

namespace covey::data {
namespace {

using formats::Json;

Field parse_field(const Json& entry) {
  Field field{entry.at("name").get<std::string>(),
              parse_dtype(entry.at("dtype").get<std::string>()),
              formats::shape_from_json(entry.at("shape"))};
  if (size_of(field.dtype) > 4) fail<DataError>("a field cannot be {}", field.dtype);
  return field;
}

Manifest parse_document(const Json& document) {
  formats::require_format(document, 2);
  Manifest manifest;
  for (const Json& entry : document.at("covey")) manifest.fields.push_back(parse_field(entry));
  Preprocessing& preprocessing = manifest.preprocessing;
  document.at("classes").get_to(preprocessing.classes);
  document.at("positive_label").get_to(preprocessing.positive_label);
  document.at("target_means").get_to(preprocessing.target_means);
  document.at("target_deviations").get_to(preprocessing.target_deviations);
  if (document.contains("table")) {
    const TableCoding& coding = preprocessing.edit<TableCoding>() =
        table_coding_from_json(document.at("table"));
    preprocessing.has_labels = coding.has_labels;
    if (coding.weight) preprocessing.mean_weight = coding.weight->mean;
  }

  const std::vector<Field>& fields = manifest.fields;
  const auto target = std::ranges::find(fields, kTargetField, &Field::name);
  const std::int64_t scaled = std::ssize(preprocessing.target_means);
  if (fields.empty() ||
      std::ranges::adjacent_find(fields, std::greater_equal{}, &Field::name) != fields.end() ||
      scaled != std::ssize(preprocessing.target_deviations) ||
      (scaled > 0 && target != fields.end() && scaled != target->shape.size()) ||
      preprocessing.positive_label < 0 || preprocessing.positive_label > 1) {
    fail<DataError>("it is damaged");
  }
  return manifest;
}

}  // namespace

std::string encode_manifest(const Source& source) {
  Json fields = Json::array();
  for (const Field& field : source.fields()) {
    fields.push_back({{"name", field.name},
                      {"dtype", to_string(field.dtype)},
                      {"shape", formats::shape_to_json(field.shape)}});
  }
  const Preprocessing& preprocessing = preprocessing_of(source);
  const auto table = preprocessing.find<TableCoding>();
  Json document = {{"covey", fields},
                   {"format", table ? 2 : 1},
                   {"classes", preprocessing.classes},
                   {"positive_label", preprocessing.positive_label},
                   {"target_means", preprocessing.target_means},
                   {"target_deviations", preprocessing.target_deviations}};
  if (table) document["table"] = table_coding_to_json(*table);
  return formats::write_json(document);
}

bool is_manifest(std::string_view text) { return text.starts_with("{\"covey\":"); }

Manifest parse_manifest(std::string_view text) {
  return at_place("the description of its fields", [&] {
    try {
      return formats::read_json(text, parse_document);
    } catch (const ArgumentError& error) {
      throw DataError(error.what());
    }
  });
}

}  // namespace covey::data
