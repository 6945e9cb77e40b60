#include "data/inheritance.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "data/tables/coding.h"

namespace covey::data {
namespace {

/// That of the table behind any maps, if there is one.
const Preparation* of_table(const Preparation& preparation) {
  if (preparation.table) return &preparation;
  return preparation.before_map ? of_table(*preparation.before_map) : nullptr;
}

/// `own`, with the part that `of_table` finds replaced. Its transforms are left to the source.
Preparation around(Preparation own, const Preparation& table) {
  if (own.table) own = table;
  if (own.before_map)
    own.before_map = std::make_shared<Preparation>(around(*own.before_map, table));
  own.images = nullptr;
  return own;
}

Source recoded(const Source& source, const TableCoding& coding,
               const std::weak_ptr<const void>& fitted_to) {
  const Preparation& own = preparation_of(source);
  Preparation table = *of_table(own);
  table.table = std::make_shared<TableCoding>(coding);
  table.classes = preparation_for(table.table).classes;
  table.fitted_to = fitted_to;
  const Source result = source.reader().reinterpreted(around(own, table));
  // Only a table that plans its own columns says which it leaves out.
  std::vector<std::string> lost = source.warnings();
  std::erase_if(lost, [said = result.warnings()](const std::string& warning) {
    return std::ranges::count(said, warning) > 0;
  });
  return with_warnings(result, std::move(lost));
}

/// In quotes.
std::vector<std::string> lacking_in(const std::vector<std::string>& known,
                                    const std::vector<std::string>& names) {
  const std::set<std::string> all(known.begin(), known.end());
  std::vector<std::string> lacking;
  for (const std::string& name : names) {
    if (!all.contains(name)) lacking.push_back(in_quotes(name));
  }
  return lacking;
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
  if (!coding.text || !earlier.text) return;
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

/// What a recipe does to the values of pixels, beside any mean.
std::vector<Transform> scaling_in(const ImageRecipe* recipe) {
  if (recipe == nullptr) return {};
  std::vector<Transform> steps = scaling_in(recipe->earlier.get());
  std::ranges::copy_if(recipe->transforms, std::back_inserter(steps), rescales_values);
  return steps;
}

/// Floats are taken to be scaled already.
Source with_scaling_of(const ImageRecipe* earlier, const Source& train,
                       std::vector<std::string>& warnings) {
  const ImageRecipe* own = preparation_of(train).images.get();
  const std::vector<Transform> steps = scaling_in(earlier);
  const bool had_mean = earlier != nullptr && earlier->mean;
  const bool has_mean = own != nullptr && own->mean;
  if (has_mean || !scaling_in(own).empty()) {
    if (has_mean != had_mean || describe_transforms(scaling_in(own)) != describe_transforms(steps))
      warnings.emplace_back("the pictures are normalised otherwise than for the earlier model");
    return train;
  }
  const Field* field = earlier == nullptr ? nullptr : find_field(train, earlier->field);
  if (field == nullptr || field->dtype != DType::u8) return train;
  return had_mean ? with_mean_image(train, *earlier->mean)
                  : transform(train, steps, {.field = earlier->field});
}

/// Empty unless the inputs cannot be made to look as they did.
std::string mismatch_between(const Preparation& own, const Preparation& earlier) {
  const auto has_columns = [](const Preparation& one) {
    const Preparation* table = of_table(one);
    return table != nullptr && table->table->width() > 0;
  };
  if (has_columns(own) && of_table(earlier) == nullptr)
    return "the earlier model was trained on no table, so its weights meet columns coded anew";
  if (has_columns(earlier) && of_table(own) == nullptr)
    return "the earlier model was trained on a table, and these arrays are not coded as that was";
  return "";
}

}  // namespace

Source inheriting(const Source& train, const Inheritance& earlier) {
  if (!earlier.preparation) return train;
  std::vector<std::string> warnings;
  const std::vector<std::string>& classes = earlier.preparation->classes;
  const std::vector<std::string> added =
      classes.empty() ? classes : lacking_in(classes, train.classes());
  if (earlier.has_targets && !added.empty()) {
    warnings.push_back(fmt::format(
        "the earlier model lacks the classes {}, so its outputs will stand for other classes than "
        "they did",
        list_some(added)));
  }
  const bool keeps_targets = earlier.has_targets && added.empty();
  const Preparation* own = of_table(preparation_of(train));
  const Preparation* other = of_table(*earlier.preparation);
  Source result = train;
  if (own != nullptr && other != nullptr) {
    TableCoding coding = *own->table;
    if (earlier.has_inputs) inherit_inputs(coding, *other->table, warnings);
    if (keeps_targets) inherit_targets(coding, *other->table, warnings);
    result = recoded(train, coding, earlier.has_inputs ? other->fitted_to : own->fitted_to);
  }
  if (earlier.has_inputs) {
    const Preparation& given = preparation_of(train);
    if (std::string mismatch = mismatch_between(given, *earlier.preparation); !mismatch.empty())
      warnings.push_back(std::move(mismatch));
    if (given.channels != 0 && given.background == formats::Background::white &&
        earlier.preparation->background != given.background) {
      Preparation wanted = preparation_of(result);
      wanted.images = nullptr;
      wanted.background = earlier.preparation->background;
      result = result.reader().reinterpreted(wanted);
    }
    result = with_scaling_of(earlier.preparation->images.get(), result, warnings);
  }
  if (keeps_targets && !classes.empty() && !result.classes().empty())
    result = with_classes(result, classes);
  return with_warnings(result, std::move(warnings));
}

Source with_all_classes(const Source& train, const Source& whole) {
  const Preparation* own = of_table(preparation_of(train));
  const Preparation* all = of_table(preparation_of(whole));
  if (own == nullptr || all == nullptr || own->classes == all->classes) return train;
  TableCoding coding = *own->table;
  coding.targets = all->table->targets;
  return with_notes(
      recoded(train, coding, own->fitted_to),
      {"the split leaves no training row of " + list_some(lacking_in(own->classes, all->classes)) +
       "; the classes are those of the whole table"});
}

}  // namespace covey::data
