#include "train/group_samples.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/sample_keys.h"

namespace covey {

std::vector<GroupSamples> samples_by_group(const data::Dataset& dataset) {
  const std::optional<data::SampleGroups> of_train = data::groups_of(dataset.train);
  if (!of_train) return {};
  if (!dataset.validation) {
    fail<ArgumentError>(
        "a model for each value of {} needs validation data or folds, since a group keeps its own "
        "only where that does better",
        in_quotes(of_train->column));
  }
  std::map<std::string, GroupSamples> by_name;
  const auto add = [&](const data::SampleGroups& groups, data::Indices GroupSamples::* part) {
    std::vector<data::Indices> samples(groups.names.size());
    for (std::int64_t index = 0; index < std::ssize(groups.of_samples); ++index) {
      if (const std::int64_t group = groups.of_samples[index]; group != data::SampleGroups::kNone)
        samples[group].push_back(index);
    }
    for (std::size_t group = 0; group < samples.size(); ++group) {
      if (!samples[group].empty()) by_name[groups.names[group]].*part = std::move(samples[group]);
    }
  };
  add(*of_train, &GroupSamples::train);
  if (by_name.empty())
    fail<DataError>("{}: the column {} is empty, so there are no groups",
                    data::name_of(dataset.train), in_quotes(of_train->column));
  const std::optional<data::SampleGroups> of_validation = data::groups_of(*dataset.validation);
  if (!of_validation) {
    fail<DataError>("{}: validation data must be a table with the column {}",
                    data::name_of(*dataset.validation), in_quotes(of_train->column));
  }
  add(*of_validation, &GroupSamples::validation);

  std::vector<GroupSamples> all;
  for (auto& [name, samples] : by_name) all.emplace_back(std::move(samples)).name = name;
  if (std::ranges::all_of(all, [](const GroupSamples& each) {
        return each.train.empty() || each.validation.empty();
      })) {
    fail<DataError>(
        "{}: no value of {} has samples both for training and for validation, so none could get a "
        "model of its own; split by time or at random, not by that column",
        data::name_of(dataset.train), in_quotes(of_train->column));
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const GroupSamples& each) { return each.train.size(); });
  return all;
}

}  // namespace covey
