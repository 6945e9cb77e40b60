#pragma once

#include <string>
#include <vector>

#include "data/feed.h"

namespace covey {

/// One group's samples, as indices into the training and the validation data.
struct GroupSamples {
  std::string name;
  data::Indices train = {};
  data::Indices validation = {};
};

/// Those with the most training samples first; or none, if the data was opened without `per`.
/// Throws if no group could be judged.
std::vector<GroupSamples> samples_by_group(const data::Dataset& dataset);

}  // namespace covey
