#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "covey/model.h"
#include "data/tables/coding.h"
#include "models/model_graph.h"

namespace covey::models {

/// How an ONNX file takes a table: numbers and dates in their own units, with NaN for an empty
/// cell; a category as one-hot numbers, or as its number if it is embedded; and text as ids. The
/// models of a mix were coded each by its own rows, so it has all their columns, categories and
/// words.
class RawTable {
 public:
  /// It is empty for models of other data.
  explicit RawTable(const std::vector<Model>& models);

  /// What codes it as one of those models needs it.
  Replacements coding_for(const ModelGraph& model) const;

  /// For the file's metadata.
  std::map<std::string, std::string> describe() const;

  /// Covey codes in doubles, but the file is given raw values as `f32`.
  std::vector<std::string> precision_warnings() const;

 private:
  /// Its `parts` are those of all models, and it is embedded if any model embeds it.
  struct Column {
    data::ColumnCoding coding;
    /// Its first place in the input.
    std::int64_t first = 0;

    std::int64_t width() const;
  };

  void add(const data::ColumnCoding& column);
  const Column& column_named(const std::string& name) const;
  Value code(const Value& raw, const data::TableCoding& table) const;
  Value ids_of(const Value& raw, const data::TableCoding& table) const;

  std::vector<Column> columns_;
  std::int64_t width_ = 0;
  text::Words words_;
  std::optional<text::Tokenizer> tokenizer_;
  std::int64_t max_length_ = 0;
};

}  // namespace covey::models
