#include "data/tables/coding.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/names.h"
#include "base/wording.h"
#include "data/arrays/sliding_windows.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "formats/json_integers.h"

namespace covey::data {
namespace {

using formats::Json;

constexpr auto kKinds = Names<ColumnKind, 5>{{{"number", ColumnKind::number},
                                              {"date", ColumnKind::date},
                                              {"clock", ColumnKind::clock},
                                              {"boolean", ColumnKind::boolean},
                                              {"category", ColumnKind::category}}};

void require(bool holds, std::string_view problem) {
  if (!holds) fail<DataError>("the file is damaged: its table {}", problem);
}

Json part_to_json(const NumberPart& part) {
  Json json = {{"kind", covey::name_of(kPartKinds, part.kind)}};
  if (!part.knots.empty()) json.update({{"knots", part.knots}, {"filling", part.filling}});
  if (!part.levels.empty()) json["levels"] = part.levels;
  return json;
}

NumberPart part_from_json(const Json& json) {
  return {choose(kPartKinds, "coding", json.at("kind").get<std::string>()),
          json.value("knots", std::vector<double>()), json.value("levels", std::vector<double>()),
          json.value("filling", 0.0)};
}

Json columns_to_json(const std::vector<ColumnCoding>& columns) {
  Json list = Json::array();
  for (const ColumnCoding& column : columns) {
    Json& json = list.emplace_back();
    json["name"] = column.name;
    json["kind"] = covey::name_of(kKinds, column.kind);
    if (column.kind == ColumnKind::category) {
      json["categories"] = column.categories;
      json["numbered"] = column.is_numbered;
      if (column.is_embedded) json["embedded"] = true;
    } else {
      json["mean"] = column.mean;
      json["deviation"] = column.deviation;
      if (column.had_decimal_comma) json["decimal_comma"] = true;
      if (column.had_day_first) json["day_first"] = *column.had_day_first;
      if (!column.date_format.empty()) json["date_format"] = column.date_format;
      if (!column.unit.empty()) json["unit"] = column.unit;
      if (column.range) json["range"] = *column.range;
      for (const NumberPart& part : column.parts) json["parts"].push_back(part_to_json(part));
    }
  }
  return list;
}

ColumnCoding column_from_json(const Json& json) {
  const auto kind_name = json.at("kind").get<std::string>();
  const auto* kind =
      std::ranges::find_if(kKinds, [&](const auto& known) { return known.first == kind_name; });
  require(kind != kKinds.end(), "has a column of the unknown kind " + in_quotes(kind_name));
  ColumnCoding column{json.at("name").get<std::string>(), kind->second};
  if (column.kind == ColumnKind::category) {
    column.categories = json.at("categories").get<std::vector<std::string>>();
    column.is_numbered = json.at("numbered").get<bool>();
    column.is_embedded = json.value("embedded", false);
    require(std::set(column.categories.begin(), column.categories.end()).size() ==
                column.categories.size(),
            "has a category twice in column " + in_quotes(column.name));
  } else {
    column.mean = json.at("mean").get<double>();
    column.deviation = json.at("deviation").get<double>();
    column.had_decimal_comma = json.value("decimal_comma", false);
    if (json.contains("day_first")) column.had_day_first = json.at("day_first").get<bool>();
    column.date_format = json.value("date_format", "");
    column.unit = json.value("unit", "");
    if (json.contains("range")) column.range = json.at("range").get<std::pair<double, double>>();
    require(std::isfinite(column.mean) && std::isfinite(column.deviation) && column.deviation >= 0,
            "has an impossible mean or deviation in column " + in_quotes(column.name));
    for (const Json& entry : json.value("parts", Json::array())) {
      const NumberPart& part = column.parts.emplace_back(part_from_json(entry));
      require(part.is_sound() && (!part.is_of_calendar() || column.kind == ColumnKind::date),
              "has an impossible coding of column " + in_quotes(column.name));
    }
  }
  return column;
}

std::vector<ColumnCoding> columns_from_json(const Json& list, std::set<std::string>& names) {
  require(list.is_array(), "has no list of columns");
  std::vector<ColumnCoding> columns;
  for (const Json& json : list) {
    const std::string& name = columns.emplace_back(column_from_json(json)).name;
    require(names.insert(name).second, "has two columns named " + in_quotes(name));
  }
  return columns;
}

constexpr auto kTimeUnits = Names<TimeUnit, 5>{{{"number", TimeUnit::number},
                                                {"day", TimeUnit::day},
                                                {"weekday", TimeUnit::weekday},
                                                {"month", TimeUnit::month},
                                                {"month_end", TimeUnit::month_end}}};

std::int64_t integer_at(const Json& json, const char* key) {
  return formats::whole_numbers(Json::array({json.at(key)}))[0].get<std::int64_t>();
}

Json text_to_json(const TextCoding& text) {
  Json json = {
      {"columns", text.columns}, {"max_length", text.max_length}, {"files", text.was_in_files}};
  if (text.tokenizer) {
    json["tokenizer"] = text.tokenizer->to_json();
  } else {
    json.update({{"words", text.vocabulary.words()}, {"counts", text.vocabulary.counts()}});
  }
  return json;
}

TextCoding text_from_json(const Json& json) {
  TextCoding text{json.at("columns").get<std::vector<std::string>>(),
                  integer_at(json, "max_length"), json.at("files").get<bool>()};
  if (json.contains("tokenizer")) {
    text.tokenizer =
        text::Tokenizer::from_json(json.at("tokenizer")).with_max_length(text.max_length);
  } else {
    text.vocabulary = text::Vocabulary(
        json.at("words").get<text::Words>(),
        formats::whole_numbers(json.at("counts")).get<std::vector<std::int64_t>>());
  }
  require(!text.columns.empty() && text.max_length > 0 && text.vocabulary.pad_id() == 0,
          "has text without a column, a length or padding");
  return text;
}

Json series_to_json(const SeriesCoding& series) {
  Json json = {{"length", series.window.length},
               {"horizon", series.window.horizon},
               {"stride", series.window.stride},
               {"group", series.group},
               {"time", series.time},
               {"step", series.step.size},
               {"unit", covey::name_of(kTimeUnits, series.step.unit)}};
  if (series.had_day_first) json["day_first"] = *series.had_day_first;
  if (!series.date_format.empty()) json["date_format"] = series.date_format;
  if (!series.time_of_day.empty()) json["time_of_day"] = series.time_of_day;
  return json;
}

SeriesCoding series_from_json(const Json& json) {
  SeriesCoding series{
      {integer_at(json, "length"), integer_at(json, "horizon"), integer_at(json, "stride")},
      json.at("group").get<std::string>(),
      json.at("time").get<std::string>(),
      {choose(kTimeUnits, "unit of time", json.at("unit").get<std::string>()),
       json.at("step").get<double>()}};
  if (json.contains("day_first")) series.had_day_first = json.at("day_first").get<bool>();
  series.date_format = json.value("date_format", "");
  series.time_of_day = json.value("time_of_day", "");
  check_window(series.window);
  require(series.step.size > 0 && std::isfinite(series.step.size),
          "has an impossible step of time");
  return series;
}

}  // namespace

std::vector<NumberPart> ColumnCoding::all_parts() const {
  if (!parts.empty()) return parts;
  return {{.knots = {is_standardised() ? mean : 0, is_standardised() ? deviation : 1},
           .filling = mean}};
}

std::int64_t ColumnCoding::width() const {
  if (kind == ColumnKind::category) return is_embedded ? 1 : places();
  std::int64_t sum = parts.empty() ? 1 : 0;
  for (const NumberPart& part : parts) sum += part.width();
  return sum;
}

std::int64_t TableCoding::embedded_count() const {
  return std::ranges::count_if(features, &ColumnCoding::is_embedded);
}

std::int64_t TableCoding::category_count() const {
  std::int64_t sum = 0;
  for (const ColumnCoding& column : features) sum += column.is_embedded ? column.places() : 0;
  return sum;
}

std::string TableCoding::features_field() const {
  return std::string(has_features_aside() ? kFeaturesField : kInputField);
}

std::int64_t TableCoding::width() const {
  std::int64_t sum = 0;
  for (const ColumnCoding& column : features) sum += column.width();
  return sum;
}

Json table_coding_to_json(const TableCoding& coding) {
  Json json;
  json["features"] = columns_to_json(coding.features);
  json["targets"] = columns_to_json(coding.targets);
  json["id"] = coding.id;
  if (coding.text) json["text"] = text_to_json(*coding.text);
  if (coding.series) json["series"] = series_to_json(*coding.series);
  if (!coding.image.empty()) json["image"] = coding.image;
  if (coding.unnamed_columns > 0) json["unnamed_columns"] = coding.unnamed_columns;
  if (coding.has_labels) json["labels"] = true;
  if (coding.weight) json["weight"] = columns_to_json({*coding.weight})[0];
  if (coding.per) json["per"] = columns_to_json({*coding.per})[0];
  return json;
}

TableCoding table_coding_from_json(const Json& json) {
  std::set<std::string> names;
  TableCoding coding{columns_from_json(json.at("features"), names)};
  coding.targets = columns_from_json(json.at("targets"), names);
  coding.id = json.at("id").get<std::string>();
  if (json.contains("text")) coding.text = text_from_json(json.at("text"));
  if (json.contains("series")) coding.series = series_from_json(json.at("series"));
  coding.image = json.value("image", "");
  if (json.contains("unnamed_columns"))
    coding.unnamed_columns = integer_at(json, "unnamed_columns");
  coding.has_labels = json.value("labels", false);
  if (json.contains("weight")) coding.weight = column_from_json(json.at("weight"));
  require(!coding.weight || (coding.weight->kind == ColumnKind::number && coding.weight->mean > 0),
          "has impossible weights");
  if (json.contains("per")) coding.per = column_from_json(json.at("per"));
  require(!coding.per || coding.per->kind == ColumnKind::category, "has impossible groups");
  require(!coding.series || coding.embedded_count() == 0, "has windows over embedded columns");
  require(!coding.features.empty() || coding.has_features_aside() || coding.series,
          "has no features");
  require(coding.image.empty() || !(coding.text || coding.series),
          "has pictures beside text or windows");
  require(!coding.series || !(coding.text || coding.targets.empty() || coding.has_classes()),
          "has windows over text, or without numbers to forecast");
  const auto is_number = [](const ColumnCoding& one) { return one.kind != ColumnKind::category; };
  require(coding.has_classes() ? coding.targets.size() == 1 && !coding.targets[0].categories.empty()
                               : std::ranges::all_of(coding.targets, is_number),
          "has targets that are neither numbers nor one column of classes");
  return coding;
}

}  // namespace covey::data
