#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/feed.h"
#include "data/survey.h"
#include "train/group_samples.h"

namespace covey {

/// The data of some trials, and what has been found out about it. For the thread that sets them up.
class TrainingData {
 public:
  /// Prepares the validation and test data as the training data is, and throws unless they then
  /// have equal fields.
  explicit TrainingData(data::Dataset dataset, const std::optional<data::Source>& test = {});

  const data::Dataset& dataset() const { return dataset_; }
  const std::optional<data::Source>& test() const { return test_; }

  /// None unless it was opened with `per`. Any thread may read them.
  const std::vector<GroupSamples>& groups() const { return groups_; }

  /// The time axis that holds any batch of its sequences; or 0, if it has none.
  std::int64_t most_steps() const { return most_steps_; }
  /// The length of its longest sequence, without padding.
  std::int64_t longest() const { return longest_; }

  /// How many rows an embedding of "x" needs. Throws if it is to have a `given` size, and that is
  /// too few.
  std::int64_t id_count(std::optional<std::int64_t> given);

  /// Whether every id in `field` is known to be among 0 to `count` - 1, in every epoch.
  bool has_ids_below(const std::string& field, std::int64_t count);

  /// Those of its sources, each under a heading.
  std::vector<std::string> notes() const;

  /// Those of its sources, which are not among `notes`.
  std::vector<std::string> warnings() const;

  /// The surveys of "y" in the training data and, if there is any, the validation data. The first
  /// call reads them, and checks that "x" is there and finite.
  const std::vector<data::Survey>& targets();

 private:
  /// The training data, and any validation data.
  std::vector<data::Source> sources() const;

  data::Dataset dataset_;
  std::optional<data::Source> test_;
  std::vector<GroupSamples> groups_;
  std::vector<data::Survey> targets_;
  std::int64_t longest_ = 0;
  std::int64_t most_steps_ = 0;
  /// With the name of the source that has it.
  std::optional<std::pair<data::Sighting, std::string>> highest_id_;
  /// For `has_ids_below`; infinity for a field that it cannot vouch for.
  std::map<std::string, double> id_bounds_;
};

}  // namespace covey
