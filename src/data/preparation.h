#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "covey/data.h"
#include "formats/image.h"

namespace covey::data {

struct TableCoding;
struct ImageRecipe;

/// How a source makes its fields from what is stored. A model keeps that of its training data, so
/// that other data can be made to look the same.
struct Preparation {
  /// What each label in "y" stands for, in sorted order; none if labels are plain numbers.
  std::vector<std::string> classes = {};
  /// Of two classes, the label that F1 and its kin are about.
  std::int64_t positive_label = 1;
  /// If there are any, one for each number of "y", which stays in its own units: a model learns
  /// (y - mean) / deviation.
  std::vector<double> target_means = {};
  std::vector<double> target_deviations = {};

  /// What image files are decoded to; 0 if there were none.
  std::int64_t channels = 0;
  /// `OpenOptions::target` and `shape`, for records with named features.
  std::vector<std::string> target_features = {};
  Shape image_shape = {};

  std::shared_ptr<const TableCoding> table = nullptr;
  /// The transforms that validation and prediction get.
  std::shared_ptr<const ImageRecipe> images = nullptr;
  /// Of the source that a user's function was mapped over, if one was.
  std::shared_ptr<const Preparation> before_map = nullptr;

  /// What shows through the clear parts of picture files.
  formats::Background background = formats::Background::white;
  /// The names of the columns of "x", if it was an array that had some.
  std::vector<std::string> input_columns = {};

  /// Not stored. The rows of the table that `table` was fitted to.
  std::weak_ptr<const void> fitted_to = {};
  /// Not stored. Whether a table is to be cut into windows up to its last row, without targets.
  bool is_for_forecasts = false;
};

/// With the classes or the scaling of the table's targets.
Preparation preparation_for(std::shared_ptr<const TableCoding> coding);

/// Whether only a table with named columns can be prepared so.
bool needs_columns(const Preparation& preparation);

/// Null if there is no text.
std::shared_ptr<const text::Vocabulary> find_vocabulary(const Preparation& preparation);

/// Throws an `ArgumentError` if there is no text.
const text::Vocabulary& vocabulary_of(const Preparation& preparation);

/// `source` made to look like the data that `wanted` is of: coded, transformed and labelled alike,
/// and without random transforms.
Source prepared(const Source& source, const Preparation& wanted);

/// `source` with the labels that its classes have among `classes`.
Source with_classes(const Source& source, const std::vector<std::string>& classes);

/// Sorts class names: as numbers if they all are whole ones, and else by their bytes.
void sort_classes(std::vector<std::string>& names);

/// `source` with the class `name` as its positive one.
Source with_positive_class(const Source& source, const std::string& name);

}  // namespace covey::data
