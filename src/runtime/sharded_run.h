#pragma once

#include <span>
#include <vector>

#include "base/recent.h"
#include "ranks/shard_sums.h"
#include "runtime/session_state.h"
#include "runtime/split_run.h"

namespace covey {

/// Runs of one kind whose batches are cut into shards, which the members of a channel share. The
/// results depend on the shards, and not on who computes which.
class ShardedRun {
 public:
  /// Only the nodes of the inputs of `whole` count. Unless it `shares_rows`, outputs with a row for
  /// each sample stay on their rank.
  ShardedRun(const GraphState& graph, const Signature& whole, bool shares_rows);

  struct Batch {
    const ShardCut& cut;
    /// As in the whole run's signature, but with this rank's rows alone.
    std::span<const Signature::Input> inputs;
    std::span<const Tensor> tensors;
  };

  struct Means {
    SessionState& state;
    const CompileOptions& compile;
    const RunResources& resources;
    Channel& channel;
    const Deadline& deadline;
  };

  /// All members call it together. If a shard fails, they all throw and no variable changes.
  void run(const Batch& batch, const Means& means);

  /// These are of the last run: one shard's outputs, and those of all as one.
  std::span<const Tensor> outputs_of(std::int64_t shard) const {
    return std::span(results_[shard]).last(split_.outputs.size());
  }
  std::vector<Tensor> outputs() const;

 private:
  /// What goes wrong is returned, so that the others do not wait in vain.
  std::exception_ptr compute(std::int64_t shard, const Batch& batch, const Means& means);
  /// What this `rank` tells the others: its shards' results, or its error.
  std::string message_of(int rank, const std::exception_ptr& error) const;
  void share_results(const Batch& batch, const Means& means, const std::exception_ptr& error);
  void update(float* sums, const Batch& batch, const Means& means);

  double weight_of(const SplitRun::Handed& handed, std::int64_t shard) const;
  /// Of the results at `place`.
  Tensor combined(const SplitRun::Handed& handed, std::size_t place) const;
  PreparedRun& prepared(const Signature& signature, const Means& means);

  SplitRun split_;
  bool shares_rows_;
  /// Where each mean is in the array that is summed, and then its size.
  std::vector<std::int64_t> offsets_;
  ShardSums sums_;
  Recent<std::vector<std::int64_t>, PreparedRun> prepared_{256};

  ShardCut cut_;
  /// By shard: its outputs but for the means. Those that stay on another rank are empty.
  std::vector<std::vector<Tensor>> results_;
  bool has_drawn_ = false;
};

}  // namespace covey
