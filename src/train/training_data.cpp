#include "train/training_data.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
#include "data/lineage.h"
#include "data/sample_keys.h"
#include "data/sequences.h"
#include "data/tables/coding.h"

namespace covey {

namespace {

std::string labels_unknown_to_training(const std::vector<data::Survey>& targets) {
  constexpr std::size_t kMostListed = 10;
  if (targets.size() < 2 || targets[0].field.dtype != DType::i32 || targets[0].counts.empty())
    return "";
  std::vector<std::string> unknown;
  for (const auto& [label, count] : targets[1].counts) {
    if (targets[0].counts.contains(label)) continue;
    if (unknown.size() == kMostListed) return join(unknown) + ", ...";
    unknown.push_back(fmt::format("{} ({})", label, count_of(count, "sample")));
  }
  return join(unknown);
}

data::Source prepared_like(const data::Source& train, const data::Source& given,
                           std::string_view role) {
  data::Source source = data::prepared(given, data::preprocessing_of(train));
  data::require_batches(source);
  for (const data::Field& field : train.fields()) data::require_field(source, field.name);
  const auto alike = [](const data::Field& a, const data::Field& b) {
    return a.name == b.name && a.dtype == b.dtype && data::same_but_for_channel(a.shape, b.shape);
  };
  if (!std::ranges::equal(train.fields(), source.fields(), alike)) {
    fail<DataError>("{}: the {} samples are {}, but the training samples are {}",
                    data::name_of(source), role, data::describe_fields(source.fields()),
                    data::describe_fields(train.fields()));
  }
  return source;
}

}  // namespace

TrainingData::TrainingData(data::Dataset dataset, const std::optional<data::Source>& test)
    : dataset_(std::move(dataset)) {
  data::require_batches(dataset_.train);
  const auto prepare = [&](const data::Source& source, std::string_view role) {
    return prepared_like(dataset_.train, data::in_edition(dataset_.edition, source), role);
  };
  if (dataset_.validation) dataset_.validation = prepare(*dataset_.validation, "validation");
  if (test) test_ = prepare(*test, "test");
  groups_ = samples_by_group(dataset_);
  if (test_ && !groups_.empty()) data::groups_of(*test_);  // To fail before training.
  if (!data::has_sequences(dataset_.train)) return;
  for (const data::Source& source : sources())
    longest_ = std::max(longest_, std::ranges::max(data::lengths_of(source)));
  most_steps_ = data::padded_length(longest_);
}

std::vector<data::Source> TrainingData::sources() const {
  std::vector<data::Source> all = {dataset_.train};
  if (dataset_.validation) all.push_back(*dataset_.validation);
  return all;
}

std::int64_t TrainingData::id_count(std::optional<std::int64_t> given) {
  if (const auto table = data::preprocessing_of(dataset_.train).find<data::TableCoding>();
      table && table->text) {
    const std::optional<text::Tokenizer>& tokenizer = table->text->tokenizer;
    const std::int64_t size = tokenizer ? tokenizer->size() : table->text->vocabulary.size();
    if (!tokenizer && table->text->vocabulary.counts()[1] == 0)
      fail<DataError>("{}: no word occurs often enough for the vocabulary",
                      data::name_of(dataset_.train));
    if (given && *given < size) {
      fail<ArgumentError>(
          "size is {}, but the vocabulary has {} ids; leave size out, or set "
          "data.vocabulary.max_size",
          *given, size);
    }
    return given.value_or(size);
  }
  if (!highest_id_) {
    std::vector<data::Source> all = sources();
    if (test_) all.push_back(*test_);
    for (const data::Source& source : all) {
      const data::Field& field = data::require_field(source, data::kInputField);
      if (field.dtype != DType::i32)
        fail<DataError>(
            "an embedding takes ids, but the data is {}; give it text, or integers of over 8 bits",
            data::describe_fields({field}));
      const data::Sighting own = data::highest_id(source, field);
      if (!highest_id_ || own.value > highest_id_->first.value)
        highest_id_ = {own, data::name_of(source)};
    }
  }
  const auto& [highest, name] = *highest_id_;
  if (given && highest.value >= static_cast<double>(*given))
    fail<DataError>("{}: sample {} has the id {}, but size is {}", name, highest.sample,
                    highest.value, *given);
  return given.value_or(static_cast<std::int64_t>(highest.value) + 1);
}

bool TrainingData::has_ids_below(const std::string& field, std::int64_t count) {
  const auto [bound, is_new] = id_bounds_.try_emplace(field, 0);
  for (const data::Source& source : is_new ? sources() : std::vector<data::Source>()) {
    const data::Field& ids = data::require_field(source, field);
    try {
      const bool can_tell = data::is_steady(source) && ids.dtype == DType::i32;
      bound->second =
          std::max(bound->second, can_tell ? data::highest_id(source, ids).value : HUGE_VAL);
    } catch (const DataError&) {
      bound->second = HUGE_VAL;  // The trial that meets that sample gets the error.
    }
  }
  return bound->second < static_cast<double>(count);
}

std::vector<std::string> TrainingData::notes() const {
  std::vector<std::string> lines;
  const auto add = [&](const data::Source& source, std::string_view role,
                       const std::vector<std::string>& said) {
    const std::size_t before = lines.size();
    for (const std::string& note : data::plain_notes(source)) {
      if (std::ranges::find(said, note) != said.end()) continue;
      if (lines.size() == before)
        lines.push_back(fmt::format("{}, {} for {}:", printable(data::name_of(source)),
                                    count_of(source.size(), "sample"), role));
      lines.push_back("  " + note);
    }
  };
  add(dataset_.train, "training", {});
  if (dataset_.validation)
    add(*dataset_.validation, "validation", data::plain_notes(dataset_.train));
  if (test_) add(*test_, "the test", data::plain_notes(dataset_.train));
  if (const std::string unknown = labels_unknown_to_training(targets_); !unknown.empty())
    lines.push_back(fmt::format("{}: validation has labels that the training data lacks: {}",
                                targets_[1].source_name, unknown));
  return lines;
}

std::vector<std::string> TrainingData::warnings() const {
  std::vector<data::Source> all = sources();
  if (test_) all.push_back(*test_);
  std::vector<std::string> lines;
  for (const data::Source& source : all) {
    for (std::string& line : data::named_warnings(source)) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
  }
  std::int64_t in_none = groups_.empty() ? 0 : dataset_.epoch_length();
  for (const GroupSamples& group : groups_)
    in_none -= std::ssize(group.train) + std::ssize(group.validation);
  if (in_none > 0) {
    lines.push_back(
        fmt::format("{}: the column of per is empty in {}, which only the common model gets",
                    data::name_of(dataset_.train), count_of(in_none, "sample")));
  }
  return lines;
}

const std::vector<data::Survey>& TrainingData::targets() {
  if (!targets_.empty()) return targets_;
  std::vector<data::Survey> surveys;
  for (const data::Source& source : sources()) {
    data::require_finite(source, data::require_field(source, data::kInputField));
    if (data::preprocessing_of(source).mean_weight > 0 &&
        data::find_field(source, data::kWeightField) != nullptr &&
        data::survey(source, data::kWeightField).highest.value == 0) {
      fail<DataError>(
          "{}: all {} that are held out have the weight 0, so they cannot be scored; leave out "
          "rows without weight",
          data::name_of(source), count_of(source.size(), "sample"));
    }
    surveys.push_back(data::survey(source, data::kTargetField));
  }
  return targets_ = std::move(surveys);
}

}  // namespace covey
