#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "covey/model.h"
#include "models/model_graph.h"
#include "runtime/runner.h"

namespace covey {
namespace detail {

/// What the handles to one model share. Each call borrows a runner, and all runners read the same
/// weights, so calls do not wait for each other.
class ModelState {
 public:
  /// Takes `weights`, which nothing may write any more. They must be those of the graph's
  /// variables.
  ModelState(std::shared_ptr<const ModelGraph> graph, NamedTensors weights);

  /// An average, which has the graph of its first member and is run through its members alone.
  ModelState(std::vector<Model> members, std::vector<double> shares);

  /// None unless it is an average.
  const std::vector<Model>& members() const { return members_; }

  /// How much each member counts, at any scale; or none if they count the same.
  const std::vector<double>& shares() const { return shares_; }

  /// The part of the whole that a member has.
  double share_of(std::size_t member) const;

  const ModelGraph& graph() const { return *graph_; }
  const std::shared_ptr<const ModelGraph>& shared_graph() const { return graph_; }
  const NamedTensors& weights() const { return weights_; }

  std::vector<Value> output_values() const;

  /// With the model's own batch size, unless they have one.
  PredictOptions completed(PredictOptions options) const;

  /// The inputs that `values` depend on.
  std::vector<data::Field> inputs_of(const std::vector<Value>& values) const;

  /// `source` as this model's training data was: with its columns, classes and image size. An
  /// average's is good for its targets and its warnings, and each member prepares it again.
  data::Source prepare(const data::Source& source, bool for_forecasts = false) const;

  /// `source`, cut into windows if the model takes those. Its size is then that of the outputs.
  data::Source as_samples(const data::Source& source, bool for_forecasts) const;

  /// Gives the inputs of `count` samples from `first` on, with the help of `pool` if it likes.
  using Read =
      std::function<NamedTensors(std::int64_t first, std::int64_t count, const Pool& pool)>;

  /// Makes the checks that training makes, which can name the sample as one within a batch could
  /// not, and returns what reads the fields `needed` of a source that is prepared.
  Read checked_reading(const data::Source& source, const std::vector<data::Field>& needed) const;

  /// Computes `values` for `count` samples, a batch at a time. `take(first, tensors)` is given the
  /// results, in order.
  void run_batches(const std::vector<Value>& values, std::int64_t count,
                   const PredictOptions& options, const Read& read,
                   const std::function<void(std::int64_t first, std::vector<Tensor>)>& take) const;

  /// All outputs for `count` samples.
  NamedTensors predict(std::int64_t count, const PredictOptions& options, const Read& read) const;

  /// The metrics over `count` samples.
  Metrics score(std::int64_t count, const PredictOptions& options, const Read& read) const;

 private:
  struct OnDevice {
    Environment environment;
    std::vector<std::unique_ptr<Runner>> idle_runners = {};
  };

  std::unique_ptr<Runner> borrow_runner(const Device& device) const;

  std::shared_ptr<const ModelGraph> graph_;
  NamedTensors weights_;
  std::vector<Model> members_;
  std::vector<double> shares_;
  mutable std::mutex mutex_;
  /// By the device's name. Made at the first call, since most models of a sweep never get one.
  mutable std::map<std::string, OnDevice> devices_;
};

}  // namespace detail

using detail::ModelState;

}  // namespace covey
