#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/text.h"
#include "covey/tokenizer.h"
#include "covey/window_ops.h"

namespace covey::data {

enum class OnError : std::uint8_t {
  /// A damaged record or image is a `DataError` for whoever reads it.
  fail,
  /// All are read once at the start, and the damaged ones are left out and counted in a warning.
  skip,
};

// Codings of a column of numbers or dates. Each is fitted to the training rows.

/// (value - mean) / deviation.
struct StandardNumbers {
  bool operator==(const StandardNumbers&) const = default;
};

/// The same, bent so that it never leaves -3 to 3.
struct ClippedNumbers {
  bool operator==(const ClippedNumbers&) const = default;
};

/// The share of training's values that are lower, scaled to a deviation of about 1.
struct RankedNumbers {
  bool operator==(const RankedNumbers&) const = default;
};

/// A number for each of `count` bins with equally many rows, which rises across its bin from -0.5
/// to 0.5. A column with few different values gets fewer.
struct BinnedNumbers {
  std::int64_t count = 8;

  bool operator==(const BinnedNumbers&) const = default;
};

using NumberCoding = std::variant<StandardNumbers, ClippedNumbers, RankedNumbers, BinnedNumbers>;

/// One column of a table in memory.
struct Column {
  std::string name;
  /// Numbers, of which NaN is empty; or UTF-8 text, which is read as the cells of a file are.
  std::variant<std::vector<double>, std::vector<std::string>> values;
};

/// Columns whose types may say that they hold categories, as a DataFrame's can.
struct Frame {
  std::vector<Column> columns;
  /// One for each column, or none. An option that names a column goes before this.
  std::vector<bool> are_categorical = {};
};

/// Reads a file whose `format` is "parquet" or "excel".
using ReadColumns =
    std::function<Frame(const std::filesystem::path& path, const std::string& format)>;

/// An option that does not apply to the format is an error. Data for a trained model needs none.
struct OpenOptions {
  /// The column or feature to predict, or several that hold numbers or yes/no labels.
  std::vector<std::string> target = {};
  /// Of two classes, the one that F1, ROC AUC and average precision are about; by default the
  /// later.
  std::string positive_class = {};
  OnError on_error = OnError::fail;

  // Tables. Names match whatever their letter case and padding.

  /// A column that is no feature, and is copied to predictions.
  std::string id = {};
  std::vector<std::string> ignore = {};
  /// Columns, targets too, to take as categories or as numbers, whatever they look like.
  std::vector<std::string> categorical = {};
  std::vector<std::string> numeric = {};
  /// The columns that a split goes by. The group is no feature.
  std::string group = {};
  std::string time = {};
  /// Found out unless they are given: such as ";", "," and "windows-1252".
  std::string delimiter = {};
  std::string decimal = {};
  std::string encoding = {};

  // Images.

  /// Each is scaled until it just covers this size, and its centre is cut out.
  std::optional<Size2d> image_size = std::nullopt;
  /// 1 or 3, for image files; by default 3, unless all are grey.
  std::int64_t channels = 0;
  /// A Caffe mean image to subtract.
  std::filesystem::path mean_file = {};
  /// Of a TFRecord's image, if it is bare bytes or floats and the records do not say.
  Shape shape = {};

  // Text, in a table or in a folder of ".txt" files for each class.

  /// The columns whose words, as ids, make "x". Other columns then make the field "features".
  std::vector<std::string> text = {};
  /// It is made from the training split.
  covey::text::VocabularyOptions vocabulary = {};
  /// Longer texts keep their first so many words; 0 means 512.
  std::int64_t max_length = 0;

  // Time series, in a table.

  /// Makes a sample of each window of each `group`, in the order of `time`. "x" is
  /// [length, features and targets], and "y" has the targets of each step of the horizon in turn.
  std::optional<Window> window = std::nullopt;

  // More for tables.

  /// Whether a file has one; without, the columns are "column_1", "column_2" and so on. By default
  /// it has, and a first row that looks like data is an error.
  std::optional<bool> header = std::nullopt;
  /// As for `strptime`: one for all columns that it fits, or one for each of some columns.
  std::variant<std::string, std::map<std::string, std::string>> date_format = {};
  /// A column such as "14:30" that adds to the dates of `time`.
  std::string time_of_day = {};
  /// The column that names picture files, which make "x". Other columns then make the field
  /// "features". By default it is the first whose cells are paths of pictures.
  std::string image = {};

  // More for images.

  /// What shows through the clear parts of picture files: "white", which is the default, "black",
  /// or "none" for the colours that the file has there.
  std::string background = {};

  // How a table's columns are coded.

  /// Each column of numbers or dates gets all of these; by default, `StandardNumbers`.
  std::vector<NumberCoding> numbers = {};
  /// Whether such a column also gets a 1 for an empty cell, if training has any.
  bool flag_empty = false;
  /// Whether a date also gets its month, weekday, day and time of day.
  bool calendar = false;
  /// If above 0, a column with more categories than this is not one-hot. It becomes an id in the
  /// field "categories", for `nn::embed_categories`.
  std::int64_t embed_above = 0;
  /// The column that says how much each row counts in the loss and the metrics. It becomes the
  /// field "weight".
  std::string weight = {};

  /// Covey has no reader of its own for Parquet and Excel files. The Python package gives one.
  ReadColumns read_columns = nullptr;

  /// A column, which is no feature, with a group for each of its values. `fit` then trains a model
  /// for each group beside the common one. With a `window`, it is the `group` unless that is given.
  std::string per = {};

  /// For a folder of pictures: the name of the folder beside it, or beside one above it, that has a
  /// mask for each under the same name. Each grey or colour in the masks is a class, and "y" has
  /// the class of each pixel.
  std::string masks = {};

  /// What turns `text` into ids, in the place of a vocabulary; several columns are joined by a
  /// space. `max_length` then counts its tokens, and is by default its own, if it has one.
  std::optional<covey::text::Tokenizer> tokenizer = std::nullopt;
};

/// Opens a data set, whose format is told from its contents. Inputs become the field "x" and
/// targets "y". TFRecord shards are named by a glob, or by their folder.
COVEY_API Source open(const std::filesystem::path& path, const OpenOptions& options = {});

}  // namespace covey::data
