#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "covey/data.h"
#include "covey/text.h"
#include "covey/tokenizer.h"
#include "data/preprocessing.h"
#include "data/tables/number_parts.h"
#include "data/tables/time_step.h"

namespace covey::data {

enum class ColumnKind : std::uint8_t { number, date, clock, boolean, category };

/// How one column becomes numbers.
struct ColumnCoding {
  std::string name;
  ColumnKind kind = ColumnKind::number;

  /// The mean stands in for empty cells. Numbers, dates in days and clocks in hours become
  /// (value - mean) / deviation, or 0 if they never varied. Booleans stay 0 and 1.
  double mean = 0;
  double deviation = 0;

  /// In sorted order, with "" for empty cells. A feature has a place for each and one more for any
  /// other; for a target they are the classes.
  std::vector<std::string> categories = {};
  /// Whether the categories are numbers, so that "1.0" is "1".
  bool is_numbered = false;

  /// How the training file wrote it, for a new file whose own cells do not show that.
  bool had_decimal_comma = false;
  /// Unless that file did not show it either.
  std::optional<bool> had_day_first = std::nullopt;
  std::string date_format = {};
  /// What followed each number, such as "kg".
  std::string unit = {};

  /// The lowest and the highest value in training, if they are known.
  std::optional<std::pair<double, double>> range = std::nullopt;

  /// If there are any, they take the place of the one standardised number.
  std::vector<NumberPart> parts = {};
  /// Whether its categories are ids in a field of their own. In "x" it then has only a 1 for any
  /// other value.
  bool is_embedded = false;

  bool is_standardised() const { return kind <= ColumnKind::clock; }

  /// Of a category: its one-hot places, or its ids.
  std::int64_t places() const { return std::ssize(categories) + 1; }

  /// Of any other feature: `parts`, or the one that stands for having none.
  std::vector<NumberPart> all_parts() const;

  /// How many numbers of "x" it makes as a feature.
  std::int64_t width() const;

  /// Whether they give the same numbers for the same values.
  bool operator==(const ColumnCoding& other) const {
    return std::tie(name, kind, mean, deviation, categories, is_numbered, parts, is_embedded) ==
           std::tie(other.name, other.kind, other.mean, other.deviation, other.categories,
                    other.is_numbered, other.parts, other.is_embedded);
  }
};

/// How the words of some columns become ids.
struct TextCoding {
  std::vector<std::string> columns;
  std::int64_t max_length = 0;
  /// Whether each text was a file, so that a new file is one text too, and not one a line.
  bool was_in_files = false;
  /// With a tokenizer, which has the same `max_length`, the vocabulary has no words.
  text::Vocabulary vocabulary = text::create_vocab({});
  std::optional<text::Tokenizer> tokenizer = std::nullopt;

  /// Whether each id stands for the same in both.
  bool has_ids_of(const TextCoding& other) const {
    return tokenizer && other.tokenizer ? tokenizer->checksum() == other.tokenizer->checksum()
                                        : vocabulary == other.vocabulary;
  }

  bool operator==(const TextCoding&) const = default;
};

/// How rows are put in order and cut into windows.
struct SeriesCoding {
  Window window;
  /// Columns, or "".
  std::string group;
  std::string time;
  TimeStep step = {};
  /// As in `ColumnCoding`.
  std::optional<bool> had_day_first = std::nullopt;
  std::string date_format = {};
  /// A column that adds to `time`, or "".
  std::string time_of_day = {};

  bool operator==(const SeriesCoding&) const = default;
};

/// All that is needed to code another table as the training rows were coded.
struct TableCoding {
  /// In the order of "x".
  std::vector<ColumnCoding> features;
  /// None, one of categories, or any count of numbers or labels.
  std::vector<ColumnCoding> targets = {};
  /// The column that names rows in predictions, or "".
  std::string id = {};
  /// With any of these three, there may be no features.
  std::optional<TextCoding> text = std::nullopt;
  std::optional<SeriesCoding> series = std::nullopt;
  /// The column that names picture files, or "".
  std::string image = {};
  /// How many columns the training file had, if it had no header.
  std::int64_t unnamed_columns = 0;
  /// Whether the targets are several labels, each 0 or 1.
  bool has_labels = false;
  std::optional<ColumnCoding> weight = std::nullopt;
  /// The column with a group for each value. It lists no categories.
  std::optional<ColumnCoding> per = std::nullopt;

  std::int64_t width() const;

  /// How many of the features are embedded, and how many ids those have together.
  std::int64_t embedded_count() const;
  std::int64_t category_count() const;

  /// The field that holds the coded features.
  std::string features_field() const;

  /// Whether "x" is text or a picture, so that the features have a field of their own.
  bool has_features_aside() const { return text || !image.empty(); }

  /// Otherwise its samples are bare pictures, which may as well come from a folder or an array.
  bool needs_columns() const { return image.empty() || !features.empty(); }

  bool has_classes() const { return !targets.empty() && targets[0].kind == ColumnKind::category; }

  bool operator==(const TableCoding&) const = default;
};

/// A part of a `Preprocessing`, beside its `TableCoding`. It is not saved.
struct TableUse {
  /// The rows of the table that the coding was fitted to.
  std::weak_ptr<const void> fitted_to = {};
  /// Whether a table is to be cut into windows up to its last row, without targets.
  bool is_for_forecasts = false;
};

/// `coding`, with the classes or the scaling of its targets.
Preprocessing preprocessing_for(const std::shared_ptr<const TableCoding>& coding);

/// Gives the table in `own`, if there is one, the categories and the ranges that `other` has seen
/// too, so that those are no surprise in new rows.
void widen_coding(Preprocessing& own, const Preprocessing& other);

/// A pretrained network has seen no table, and takes its text from any `columns`. Returns whether
/// `preprocessing` is that of one.
bool take_text_from(const std::vector<std::string>& columns, Preprocessing& preprocessing);

nlohmann::ordered_json table_coding_to_json(const TableCoding& coding);

/// Call it within `formats::read_json`. A coding that fitting cannot have given is a `DataError`.
TableCoding table_coding_from_json(const nlohmann::ordered_json& json);

}  // namespace covey::data
