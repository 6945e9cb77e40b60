#include "models/onnx/raw_table.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/fail.h"
#include "base/wording.h"
#include "covey/ops.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "formats/json.h"
#include "models/model_state.h"

namespace covey::models {
namespace {

using data::ColumnCoding;
using data::NumberPart;

template <class Number>
Value list_in(const Graph& graph, const std::vector<Number>& numbers) {
  return graph.constant({{std::ssize(numbers)}, numbers});
}

/// A window's past targets come after its features.
std::vector<ColumnCoding> input_columns(const data::TableCoding& coding) {
  std::vector<ColumnCoding> columns = coding.features;
  if (!coding.series) return columns;
  for (ColumnCoding target : coding.targets) {
    if (target.deviation == 0) target.deviation = 1;
    columns.push_back(std::move(target));
  }
  return columns;
}

/// Adds those of `more` that `all` lacks.
void unite(std::vector<std::string>& all, const std::vector<std::string>& more) {
  const std::set<std::string> known(all.begin(), all.end());
  std::ranges::copy_if(more, std::back_inserter(all),
                       [&](const std::string& name) { return !known.contains(name); });
}

/// The place of each of `all` among `own`, or `other` if it has none.
std::vector<std::int32_t> places_among(const std::vector<std::string>& all,
                                       const std::vector<std::string>& own, std::int32_t other) {
  std::unordered_map<std::string_view, std::int32_t> known;
  for (const std::string& name : own) known.emplace(name, known.size());
  std::vector<std::int32_t> places(all.size());
  std::ranges::transform(all, places.begin(), [&](const std::string& name) {
    return known.contains(name) ? known.at(name) : other;
  });
  return places;
}

/// 1 where `value` [..., 1] is 0, 1 and so on up to `count`.
Value matches(const Value& value, std::int64_t count) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return cast(equal(value, list_in(value.graph(), numbers)), DType::f32);
}

/// The place in a model's own categories, as `f32` [..., 1], from the cells of a raw column.
Value place_of(const Value& cells, const ColumnCoding& raw, const ColumnCoding& own) {
  const auto other = static_cast<std::int32_t>(own.categories.size());
  const std::vector<std::int32_t> known = places_among(raw.categories, own.categories, other);
  std::vector<double> places(known.begin(), known.end());
  places.push_back(other);
  const Value table = list_in(cells.graph(), places);
  if (!raw.is_embedded) return sum(cells * table, {-1}, true);
  const auto last = static_cast<double>(known.size());
  return gather(table,
                cast(select(logical_and(cells >= 0, cells < last), cells, last), DType::i32));
}

/// From 0 to 1 across each span between `knots`.
Value ramps(const Value& value, const std::vector<double>& knots) {
  std::vector<double> widths(knots.size() - 1);
  for (std::size_t i = 0; i < widths.size(); ++i)
    widths[i] = std::max(knots[i + 1] - knots[i], 1e-37);
  const Value starts = list_in(value.graph(), std::vector(knots.begin(), knots.end() - 1));
  return clip((value - starts) / list_in(value.graph(), widths), 0, 1);
}

/// Whole numbers stay below 2^24 throughout, where `f32` is exact. The month and the day are
/// counted in eras of 400 years that start on the first of March, so that a leap day comes last.
Value calendar_part(NumberPart::Kind kind, const Value& days) {
  const auto divide = [](const Value& whole, double by) { return floor((whole + 0.5) / by); };
  const auto remainder = [&](const Value& whole, double by) {
    return whole - by * divide(whole, by);
  };
  const Value date = floor(days);
  if (kind == NumberPart::Kind::time_sine) return sin((days - date) * (2 * std::numbers::pi));
  if (kind == NumberPart::Kind::time_cosine) return cos((days - date) * (2 * std::numbers::pi));
  if (kind == NumberPart::Kind::weekday) return matches(remainder(date + 3, 7), 7);
  const Value of_era = remainder(date + 719'468, 146'097);
  const Value leap_days = divide(of_era, 1460) - divide(of_era, 36'524) + divide(of_era, 146'096);
  const Value year = divide(of_era - leap_days, 365);
  const Value of_year = of_era - (365 * year + divide(year, 4) - divide(year, 100));
  const Value month = divide(5 * of_year + 2, 153);
  if (kind == NumberPart::Kind::month) return matches(remainder(month + 2, 12), 12);
  return (of_year - divide(153 * month + 2, 5) + 1 - data::kMiddleDay) / data::kDayDeviation;
}

/// What `NumberPart::pack` and `unpack` do.
Value part_of(const Value& cells, const NumberPart& part) {
  const Value is_filled = equal(cells, cells);
  if (part.kind == NumberPart::Kind::empty) return 1 - cast(is_filled, DType::f32);
  const Value value = select(is_filled, cells, part.filling);
  if (part.is_of_calendar()) return calendar_part(part.kind, value) * cast(is_filled, DType::f32);
  if (part.kind == NumberPart::Kind::bins) return ramps(value, part.knots) - 0.5;
  if (part.kind == NumberPart::Kind::rank) {
    std::vector<double> rises(part.levels.size() - 1);
    for (std::size_t i = 0; i < rises.size(); ++i) rises[i] = part.levels[i + 1] - part.levels[i];
    return sum(ramps(value, part.knots) * list_in(cells.graph(), rises), {-1}, true) +
           part.levels[0];
  }
  Value standard = (value - part.knots[0]) * (part.knots[1] > 0 ? 1 / part.knots[1] : 0);
  if (part.kind == NumberPart::Kind::standard) return standard;
  const Value bounded = clip(standard, -1e9, 1e9);  // Its square must be finite.
  return bounded / sqrt(1 + square(bounded / data::kClipLimit));
}

/// Whether two knots are within some hundred steps of `f32`.
bool has_narrow_span(const NumberPart& part) {
  const auto are_close = [](double a, double b) { return b - a < 1e-5 * std::abs(b); };
  return part.is_piecewise() &&
         std::ranges::adjacent_find(part.knots, are_close) != part.knots.end();
}

}  // namespace

std::int64_t RawTable::Column::width() const {
  return coding.kind == data::ColumnKind::category ? coding.width() : 1;
}

RawTable::RawTable(const std::vector<Model>& models) {
  for (const Model& model : models) {
    const auto table = model.state().graph().preprocessing.find<data::TableCoding>();
    if (!table) continue;
    for (const ColumnCoding& column : input_columns(*table)) add(column);
    if (!table->text) continue;
    if (max_length_ != 0 && max_length_ != table->text->max_length)
      fail<ArgumentError>(
          "the models cut texts to different lengths, so one ONNX file cannot hold them");
    if (max_length_ != 0 && tokenizer_ != table->text->tokenizer)
      fail<ArgumentError>(
          "the models have different tokenizers, so one ONNX file cannot hold them");
    max_length_ = table->text->max_length;
    tokenizer_ = table->text->tokenizer;
    unite(words_, table->text->vocabulary.words());
  }
  for (Column& column : columns_) {
    column.first = width_;
    width_ += column.width();
  }
}

void RawTable::add(const ColumnCoding& column) {
  const auto known =
      std::ranges::find(columns_, column.name, [](const Column& one) { return one.coding.name; });
  if (known == columns_.end()) return columns_.push_back({column});
  ColumnCoding& all = known->coding;
  if (all.kind != column.kind) {
    fail<ArgumentError>(
        "the models take column {} for different kinds, so one ONNX file cannot hold them",
        in_quotes(column.name));
  }
  unite(all.categories, column.categories);
  all.parts.insert(all.parts.end(), column.parts.begin(), column.parts.end());
  all.is_embedded = all.is_embedded || column.is_embedded;
}

const RawTable::Column& RawTable::column_named(const std::string& name) const {
  return *std::ranges::find_if(columns_,
                               [&](const Column& one) { return one.coding.name == name; });
}

Value RawTable::code(const Value& raw, const data::TableCoding& table) const {
  std::vector<Value> pieces;
  for (const ColumnCoding& own : input_columns(table)) {
    const Column& column = column_named(own.name);
    const Value cells = slice(raw, -1, column.first, column.first + column.width());
    if (own.kind != data::ColumnKind::category) {
      for (const NumberPart& part : own.all_parts()) pieces.push_back(part_of(cells, part));
    } else if (own.is_embedded) {
      const auto other = static_cast<double>(own.categories.size());
      pieces.push_back(cast(equal(place_of(cells, column.coding, own), other), DType::f32));
    } else if (!column.coding.is_embedded && own.categories == column.coding.categories) {
      pieces.push_back(cells);
    } else {
      pieces.push_back(matches(place_of(cells, column.coding, own), own.places()));
    }
  }
  return concat(pieces, -1);
}

Value RawTable::ids_of(const Value& raw, const data::TableCoding& table) const {
  std::vector<Value> ids;
  double first = 0;
  for (const ColumnCoding& own : table.features) {
    if (!own.is_embedded) continue;
    const Column& column = column_named(own.name);
    ids.push_back(place_of(slice(raw, -1, column.first, column.first + 1), column.coding, own) +
                  first);
    first += static_cast<double>(own.places());
  }
  return cast(concat(ids, -1), DType::i32);
}

Replacements RawTable::coding_for(const ModelGraph& model) const {
  const auto table = model.preprocessing.find<data::TableCoding>();
  const std::string features = table->features_field();
  Replacements replacements;
  // Two fields may be made of the one input.
  const auto raw = std::make_shared<Value>();
  const auto raw_in = [=, this](const Graph& graph, const Shape& like) {
    if (raw->empty()) *raw = graph.input(features, DType::f32, like.with(-1, width_));
    return *raw;
  };
  for (const auto& [name, input] : model.inputs) {
    const Shape shape = input.shape();
    if (name == features) {
      replacements[edge_of(input)] = [=, this](const Graph& graph) {
        return code(raw_in(graph, shape), *table);
      };
    } else if (name == data::kCategoriesField && table->embedded_count() > 0) {
      replacements[edge_of(input)] = [=, this](const Graph& graph) {
        return ids_of(raw_in(graph, shape), *table);
      };
    } else if (name == data::kInputField && table->text &&
               table->text->vocabulary.words() != words_) {
      replacements[edge_of(input)] = [=, this](const Graph& graph) {
        const text::Vocabulary& own = table->text->vocabulary;
        return gather(list_in(graph, places_among(words_, own.words(), own.unknown_id())),
                      graph.input(std::string(data::kInputField), DType::i32, shape));
      };
    }
  }
  return replacements;
}

std::map<std::string, std::string> RawTable::describe() const {
  std::map<std::string, std::string> metadata;
  std::vector<std::string> names;
  formats::Json embedded;
  for (const auto& [column, first] : columns_) {
    if (column.is_embedded) embedded[column.name] = column.categories;
    const bool is_one_hot = column.kind == data::ColumnKind::category && !column.is_embedded;
    for (const std::string& category : column.categories) {
      if (is_one_hot) names.push_back(column.name + "=" + category);
    }
    names.push_back(column.name + (is_one_hot ? "=*" : ""));
  }
  if (!names.empty()) metadata["columns"] = formats::write_json(names);
  if (!embedded.is_null()) metadata["categories"] = formats::write_json(embedded);
  if (max_length_ == 0) return metadata;
  if (tokenizer_) {
    metadata["tokenizer"] = tokenizer_->to_json();
  } else {
    metadata["vocabulary"] = formats::write_json(words_);
  }
  metadata["max_length"] = std::to_string(max_length_);
  return metadata;
}

std::vector<std::string> RawTable::precision_warnings() const {
  constexpr double kLargestShareOfDeviation = 1e-3;
  std::vector<std::string> warnings;
  for (const auto& [column, first] : columns_) {
    const auto mean = static_cast<float>(std::abs(column.mean));
    const double step = std::nextafter(mean, HUGE_VALF) - mean;
    if (std::ranges::count(column.parts, NumberPart::Kind::time_sine, &NumberPart::kind) > 0) {
      warnings.push_back(fmt::format(
          "f32 holds the times of column {} only in steps of {:.2g} minutes, so the ONNX file will "
          "differ a little from the model",
          in_quotes(column.name), step * 24 * 60));
    }
    if (std::ranges::any_of(column.parts, has_narrow_span)) {
      warnings.push_back(
          fmt::format("column {} has values so close together that f32 can hardly tell their ranks "
                      "or bins apart, so the ONNX file will differ from the model for those",
                      in_quotes(column.name)));
    }
    if (!column.is_standardised() || column.deviation == 0 ||
        step <= kLargestShareOfDeviation * column.deviation)
      continue;
    warnings.push_back(fmt::format(
        "f32 holds the values of column {} only in steps of {:.3g}, and their deviation is {:.3g}, "
        "so the ONNX file will not give what the model does; subtract a start from them and train "
        "again",
        in_quotes(column.name), step, column.deviation));
  }
  return warnings;
}

}  // namespace covey::models
