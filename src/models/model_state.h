#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "covey/model.h"
#include "models/group_table.h"
#include "runtime/runner.h"

namespace covey {
namespace detail {

/// What the handles to one model share. Each call borrows a runner, and all runners read the same
/// weights, so calls do not wait for each other.
class ModelState {
 public:
  /// Takes `weights`, which nothing may write any more. They must be those of the graph's
  /// variables.
  ModelState(std::shared_ptr<const ModelGraph> graph, NamedTensors weights,
             std::shared_ptr<const GroupTable> groups = nullptr);

  /// An average, which has the graph of its first member and is run through its members alone.
  ModelState(std::vector<Model> members, std::vector<double> shares,
             std::vector<std::string> owners = {});

  /// None unless it is an average.
  const std::vector<Model>& members() const { return members_; }

  /// How much each member counts, at any scale; or none if they count the same.
  const std::vector<double>& shares() const { return shares_; }

  /// The group whose samples a member predicts, in place of those that have "" and predict all
  /// others.
  std::string_view owner_of(std::size_t member) const {
    return owners_.empty() ? std::string_view() : owners_[member];
  }

  /// One for each member, or none if all have "".
  const std::vector<std::string>& owners() const { return owners_; }

  /// The part that a member has among those with its owner.
  double share_of(std::size_t member) const;

  const ModelGraph& graph() const { return *graph_; }
  const std::shared_ptr<const ModelGraph>& shared_graph() const { return graph_; }
  const NamedTensors& weights() const { return weights_; }

  /// Null unless it is one model that has groups. Then `weights` are the common model's.
  const std::shared_ptr<const GroupTable>& groups() const { return groups_; }

  /// Whether it or any member has.
  bool has_groups() const;

  /// Throws an `ArgumentError` with that `consequence` if so.
  void refuse_groups(std::string_view consequence) const;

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

  /// Samples in a row that get the same weights: a group's own, or if that is null the common ones.
  struct Leg {
    std::int64_t count;
    const GroupTable::Entry* group = nullptr;
  };

  /// All outputs for the samples of `legs`, or for `count` samples under the common weights.
  NamedTensors predict(std::span<const Leg> legs, const PredictOptions& options,
                       const Read& read) const;
  NamedTensors predict(std::int64_t count, const PredictOptions& options, const Read& read) const {
    return predict(std::array{Leg{count}}, options, read);
  }

  /// The metrics over them.
  Metrics score(std::span<const Leg> legs, const PredictOptions& options, const Read& read) const;
  Metrics score(std::int64_t count, const PredictOptions& options, const Read& read) const {
    return score(std::array{Leg{count}}, options, read);
  }

 private:
  struct OnDevice {
    Environment environment;
    std::vector<std::unique_ptr<Runner>> idle_runners = {};
  };

  using Take =
      std::function<void(std::int64_t first, std::int64_t count, std::vector<Tensor> results)>;

  /// Computes `values`, a batch at a time, and gives them to `take` in order.
  void run_batches(const std::vector<Value>& values, std::span<const Leg> legs,
                   const PredictOptions& options, const Read& read, const Take& take) const;
  std::vector<FedInput> inputs_from(const NamedTensors& given,
                                    const std::vector<data::Field>& fields) const;

  /// With groups, it has memory of its own for the weights that a group may have.
  std::unique_ptr<Runner> borrow_runner(const Device& device, Precision precision) const;
  void load_weights(const Leg& leg, SessionState& session) const;

  std::shared_ptr<const ModelGraph> graph_;
  NamedTensors weights_;
  std::shared_ptr<const GroupTable> groups_;
  std::vector<Model> members_;
  std::vector<double> shares_;
  std::vector<std::string> owners_;
  mutable std::mutex mutex_;
  /// By the device's name. Made at the first call, since most models of a sweep never get one.
  mutable std::map<std::pair<std::string, Precision>, OnDevice> devices_;
};

}  // namespace detail

using detail::ModelState;

}  // namespace covey
