#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/lineage.h"
#include "data/modality.h"
#include "data/tables/coding.h"
#include "data/tables/inheritance.h"
#include "formats/json.h"

namespace covey::data {
namespace {

void save_coding(const Preprocessing& preprocessing, formats::Json& json) {
  if (const auto coding = preprocessing.find<TableCoding>())
    json["table"] = table_coding_to_json(*coding);
}

void load_coding(const formats::Json& json, Preprocessing& preprocessing) {
  if (json.contains("table"))
    preprocessing.edit<TableCoding>() = table_coding_from_json(json.at("table"));
}

/// Numbers that were coded otherwise, or not at all, would give wrong results without a sign.
Source require_coding(const Source& source, const Preprocessing& preprocessing) {
  const auto wanted = preprocessing.find<TableCoding>();
  if (!wanted || !wanted->needs_columns() || is_handed_over(source)) return source;
  const auto own = preprocessing_of(source).find<TableCoding>();
  if (!own)
    fail<DataError>(
        "{}: the training data was a table, so this must be one too, with named columns",
        name_of(source));
  if (own->features != wanted->features) {
    fail<DataError>(
        "{}: its columns were coded by other rows than the training data's when it was packed; "
        "give the table itself instead",
        name_of(source));
  }
  return source;
}

void explain_missing_columns(const Source& source) {
  const auto coding = preprocessing_of(source).find<TableCoding>();
  if (!coding) return;
  if (coding->targets.empty())
    fail<DataError>("{}: has no targets; name the column to predict as target", name_of(source));
  std::vector<std::string> columns;
  for (const ColumnCoding& target : coding->targets) columns.push_back('"' + target.name + '"');
  fail<DataError>("{}: has no targets; to be scored it needs the column{} {}", name_of(source),
                  columns.size() == 1 ? "" : "s", join(columns));
}

}  // namespace

const Modality kTableModality{save_coding, load_coding, require_coding, inherit_coding,
                              explain_missing_columns};

std::int64_t Source::category_count() const {
  const auto coding = preprocessing_of(*this).find<TableCoding>();
  return coding ? coding->category_count() : 0;
}

bool take_text_from(const std::vector<std::string>& columns, Preprocessing& preprocessing) {
  const auto table = preprocessing.find<TableCoding>();
  if (!table || !table->text || !table->text->tokenizer || !table->targets.empty() ||
      !table->features.empty())
    return false;
  if (columns.empty()) return true;
  if (columns.size() > 1) {
    fail<ArgumentError>(
        "a pretrained network takes one column of text, since Covey does not implement pairs of "
        "texts; it was given {}",
        join(columns));
  }
  TableCoding& own = preprocessing.edit<TableCoding>();
  if (own.text) own.text->columns = columns;
  return true;
}

void widen_coding(Preprocessing& own, const Preprocessing& other) {
  const auto coding = own.find<TableCoding>();
  const auto seen = other.find<TableCoding>();
  if (!coding || !seen || coding == seen || coding->features.size() != seen->features.size())
    return;
  auto next = seen->features.begin();
  for (ColumnCoding& column : own.edit<TableCoding>().features) {
    const ColumnCoding& more = *next++;
    if (more.name != column.name || more.kind != column.kind) continue;
    const std::set<std::string> known(column.categories.begin(), column.categories.end());
    std::ranges::copy_if(more.categories, std::back_inserter(column.categories),
                         [&](const std::string& name) { return !known.contains(name); });
    if (column.range && more.range)
      column.range = {std::min(column.range->first, more.range->first),
                      std::max(column.range->second, more.range->second)};
  }
}

Preprocessing preprocessing_for(const std::shared_ptr<const TableCoding>& coding) {
  Preprocessing preprocessing;
  for (const ColumnCoding& target : coding->targets) {
    if (target.kind == ColumnKind::category) {
      preprocessing.classes = target.categories;
    } else {
      preprocessing.target_means.push_back(target.mean);
      preprocessing.target_deviations.push_back(target.deviation > 0 ? target.deviation : 1);
    }
  }
  preprocessing.has_labels = coding->has_labels;
  if (coding->weight) preprocessing.mean_weight = coding->weight->mean;
  preprocessing.set(coding);
  return preprocessing;
}

}  // namespace covey::data
