#include "data/tables/inheritance.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"

namespace covey::data {
namespace {

/// That of the table behind any maps, if there is one.
const Preprocessing* of_table(const Preprocessing& preprocessing) {
  if (preprocessing.find<TableCoding>()) return &preprocessing;
  return preprocessing.before_map ? of_table(*preprocessing.before_map) : nullptr;
}

/// `own`, with the part that `of_table` finds replaced. Its transforms are left to the source.
Preprocessing around(Preprocessing own, const Preprocessing& table) {
  if (own.find<TableCoding>()) own = table;
  if (own.before_map)
    own.before_map = std::make_shared<Preprocessing>(around(*own.before_map, table));
  own.set<ImageRecipe>(nullptr);
  return own;
}

/// `coding` counts as fitted to the rows that `fitted` was.
Source recoded(const Source& source, const TableCoding& coding, const Preprocessing& fitted) {
  const Preprocessing& own = preprocessing_of(source);
  Preprocessing table = *of_table(own);
  table.edit<TableCoding>() = coding;
  table.classes = preprocessing_for(table.find<TableCoding>()).classes;
  table.set(fitted.find<TableUse>());
  const Source result = source.reader().reinterpreted(around(own, table));
  // Only a table that chooses its own columns says which it leaves out.
  std::vector<std::string> lost = source.warnings();
  std::erase_if(lost, [said = result.warnings()](const std::string& warning) {
    return std::ranges::count(said, warning) > 0;
  });
  return with_warnings(result, std::move(lost));
}

std::vector<std::string> folded_names(const std::vector<ColumnCoding>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnCoding& column : columns) names.push_back(folded(column.name));
  return names;
}

void inherit_inputs(TableCoding& coding, const TableCoding& earlier,
                    std::vector<std::string>& warnings) {
  const std::vector<std::string> added =
      lacking_in(folded_names(earlier.features), folded_names(coding.features));
  if (!added.empty()) {
    warnings.push_back(fmt::format("left out {} that the earlier model lacks: {}",
                                   count_of(std::ssize(added), "column"), list_some(added)));
  }
  const std::vector<std::string> kept =
      lacking_in(folded_names(coding.features), folded_names(earlier.features));
  if (!kept.empty())
    warnings.push_back("the earlier model needs, and so keeps, the columns " + list_some(kept));
  coding.features = earlier.features;
  if (!coding.text || !earlier.text || coding.text->tokenizer) return;
  if (const std::optional<text::Tokenizer>& tokenizer = earlier.text->tokenizer) {
    coding.text->max_length = earlier.text->max_length;
    coding.text->vocabulary = earlier.text->vocabulary;
    coding.text->tokenizer = tokenizer;
    return;
  }
  const std::vector<std::string> words =
      lacking_in(earlier.text->vocabulary.words(), coding.text->vocabulary.words());
  if (!words.empty()) {
    warnings.push_back(fmt::format("the earlier model's vocabulary lacks {}: {}",
                                   count_of(std::ssize(words), "word"), list_some(words)));
  }
  coding.text->vocabulary = earlier.text->vocabulary;
}

void inherit_targets(TableCoding& coding, const TableCoding& earlier,
                     std::vector<std::string>& warnings) {
  if (coding.targets.empty() || earlier.targets.empty()) return;
  if (earlier.has_classes()) {
    if (coding.has_classes()) coding.targets[0].categories = earlier.targets[0].categories;
    return;
  }
  const std::vector<std::string> own = folded_names(coding.targets);
  const std::vector<std::string> other = folded_names(earlier.targets);
  const std::string listed = list_some(lacking_in({}, other));
  if (!std::ranges::is_permutation(own, other) ||
      (coding.has_classes() && !coding.targets[0].is_numbered)) {
    warnings.push_back(
        fmt::format("the earlier model predicts {}, so these targets are scaled anew", listed));
    return;
  }
  if (own != other) warnings.push_back("the targets keep the earlier model's order: " + listed);
  coding.targets = earlier.targets;
}

/// Empty unless the inputs cannot be made to look as they did.
std::string mismatch_between(const Preprocessing& own, const Preprocessing& earlier) {
  const auto has_columns = [](const Preprocessing& one) {
    const Preprocessing* table = of_table(one);
    return table != nullptr && table->find<TableCoding>()->width() > 0;
  };
  if (has_columns(own) && of_table(earlier) == nullptr)
    return "the earlier model was trained on no table, so its weights meet columns coded anew";
  if (has_columns(earlier) && of_table(own) == nullptr)
    return "the earlier model was trained on a table, and these arrays are not coded as that was";
  return "";
}

}  // namespace

Source inherit_coding(const Source& train, const Inheritance& earlier,
                      std::vector<std::string>& warnings) {
  const Preprocessing* own = of_table(preprocessing_of(train));
  const Preprocessing* other = of_table(*earlier.preprocessing);
  if (own == nullptr || other == nullptr) {
    std::string mismatch = mismatch_between(preprocessing_of(train), *earlier.preprocessing);
    if (earlier.has_inputs && !mismatch.empty()) warnings.push_back(std::move(mismatch));
    return train;
  }
  TableCoding coding = *own->find<TableCoding>();
  if (earlier.has_inputs) inherit_inputs(coding, *other->find<TableCoding>(), warnings);
  if (earlier.has_targets) inherit_targets(coding, *other->find<TableCoding>(), warnings);
  return recoded(train, coding, *(earlier.has_inputs ? other : own));
}

Source with_all_classes(const Source& train, const Source& whole) {
  const Preprocessing* own = of_table(preprocessing_of(train));
  const Preprocessing* all = of_table(preprocessing_of(whole));
  if (own == nullptr || all == nullptr || own->classes == all->classes) return train;
  TableCoding coding = *own->find<TableCoding>();
  coding.targets = all->find<TableCoding>()->targets;
  return with_notes(
      recoded(train, coding, *own),
      {"the split leaves no training row of " + list_some(lacking_in(own->classes, all->classes)) +
       "; the classes are those of the whole table"});
}

}  // namespace covey::data
