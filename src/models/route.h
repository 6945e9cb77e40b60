#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/index_list.h"
#include "data/sample_reader.h"
#include "models/model_state.h"

namespace covey {

/// Some samples of a prepared source, sorted by the weights that one model gives them. Without
/// groups, that leaves them as they are.
class Route {
 public:
  /// `samples` are indices into `source`; by default all, in order. `model` must outlive it.
  Route(const ModelState& model, const data::Source& source,
        std::span<const data::Visit> samples = {});

  /// These are for all samples of the source. Outputs are in its order.
  NamedTensors predict(const PredictOptions& options) const;
  Metrics score(const PredictOptions& options) const;

  /// The same for `inputs` that have a row for each of `samples`.
  NamedTensors predict(const NamedTensors& inputs, const PredictOptions& options) const;

 private:
  ModelState::Read reading(const std::vector<Value>& values) const;

  const ModelState& model_;
  data::Source source_;
  /// Places among the samples; or none, if they stay as they are.
  data::Indices order_;
  std::vector<ModelState::Leg> legs_;
};

/// The samples of a prepared source, under the `ModelState::owner_of` of the members that predict
/// them.
std::map<std::string, data::Indices> samples_by_owner(const ModelState& average,
                                                      const data::Source& source);

/// Empty unless a prepared source has samples of groups that the model, or its first member with
/// groups, has not seen.
std::string describe_new_groups(const Model& model, const data::Source& source);

/// `samples` as `ModelState::prepare` gives them, after `options` have been told of their warnings.
data::Source prepare_and_warn(const Model& model, const data::Source& samples,
                              const PredictOptions& options);

}  // namespace covey
