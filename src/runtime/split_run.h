#pragma once

#include <vector>

#include "runtime/signature.h"

namespace covey {

/// Whether a fed value has a row for each sample.
inline bool is_of_batch(const Signature::Input& input) {
  const Shape& shape = input.node->outputs[0].shape;
  return shape.rank() > 0 && shape[0] == kAny;
}

/// A run as what each shard computes, and an update from the combination of that, which goes by the
/// graph's rules.
struct SplitRun {
  /// It is an `ArgumentError` if a new value depends on the batch in a way that has no rule.
  SplitRun(const GraphState& graph, const Signature& whole);

  /// A value that the update takes from the shards.
  struct Handed {
    Edge edge;
    ShardRule::Kind kind;
    /// Of a mean: its place among `weights`, or -1 for the rows.
    int weight = -1;
  };

  /// Those that are to be averaged, in about the order in which they are finished; and the others.
  std::vector<Handed> means;
  std::vector<Handed> others;
  std::vector<Edge> weights;
  /// One for each of the run's outputs. Those that do not depend on the batch have no rule.
  std::vector<std::optional<Handed>> outputs;

  /// Both lack their inputs. A shard's outputs are `weights`, `means`, `others` and `outputs`.
  Signature of_shard;
  Signature update;
};

}  // namespace covey
