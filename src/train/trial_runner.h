#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "covey/results.h"
#include "covey/session_creator.h"
#include "data/feed.h"
#include "nn/scoreboard.h"
#include "runtime/session_core.h"
#include "train/trial_graph.h"

namespace covey {

/// Where a sweep's or a job's trials get their sessions.
struct SessionSupply {
  /// A `memory_limit` of 0 stands for the machine's.
  SessionSupply(const Pool& workers, std::int64_t memory_limit,
                std::optional<SessionCreator> given);

  Pool pool;
  /// Its plans are shared by all of them.
  Environment environment;
  std::optional<SessionCreator> creator;
  /// While any copy lives, no other sweep or job can reuse the session that this one does.
  std::shared_ptr<void> claim;

  /// The graph of the session that is reused, if one is.
  std::optional<Graph> reused() const;
};

/// Adds what `TrialRunner::take_news` gave to a trial's result.
void merge_news(TrialResult& result, TrialResult news);

/// Takes one trial through a feed, a stretch at a time, on whichever thread calls it next. Between
/// calls it holds its weights, its optimizer's state and its best epoch's weights, and no more.
class TrialRunner {
 public:
  TrialRunner(TrialGraph graph, const data::Dataset& dataset, SessionSupply supply);

  /// Compiles a full batch's step, and returns the bytes that the trial holds and that a step
  /// borrows.
  struct Footprint {
    double held;
    double borrowed;
  };
  Footprint footprint() const;

  const TrialGraph& graph() const { return graph_; }
  bool has_ended() const { return news_.status != Status::unfinished; }

  /// Where in the feed its next batch starts, and where that ends.
  std::int64_t position() const { return position_; }
  std::int64_t batch_end() const;

  bool is_in_last_epoch() const { return position_ / epoch_length_ + 1 == graph_.epochs; }
  std::int64_t samples_trained() const { return samples_trained_; }

  /// Runs batches that end by `limit`, for a few hundredths of a second at most. What goes wrong
  /// ends the trial, and is not thrown.
  void advance(const data::Feed& feed, std::int64_t limit, Workspace& workspace,
               const std::stop_token& stop);

  /// The model as it is between two steps; or nothing before the first, or after the end. Unlike
  /// the rest, any thread may call this at any time.
  std::optional<Model> snapshot(const Deadline& deadline);

  /// Says that it will not be advanced again.
  void retire() { supply_.claim.reset(); }

  void fail_with(const std::exception_ptr& error);

  /// The result, with only the epochs since the last call in its history; or nothing if none has
  /// finished since then and the trial goes on.
  std::optional<TrialResult> take_news();

 private:
  struct Batch {
    PreparedRun run;
    std::vector<Tensor> outputs;
  };

  /// Training or validation.
  struct Phase {
    nn::Scoreboard scoreboard;
    bool trains;
    /// By their rows: a full one, and the short last one.
    std::map<std::int64_t, Batch> batches = {};
  };

  std::vector<Value> outputs_of(const Phase& phase) const;
  void start(const data::Feed& feed);
  void run_batch(SessionState& state, const data::Feed& feed, const Loan& loan);
  void finish_epoch(const SessionState& state);
  NamedTensors weights_in(const SessionState& state);
  void release();

  TrialGraph graph_;
  std::int64_t train_size_;
  std::int64_t epoch_length_;
  SessionSupply supply_;
  /// Guards `session_` and `model_graph_` against snapshots.
  Turns turns_{"the trial"};
  std::optional<Session> session_;
  Phase training_;
  Phase validation_;
  std::shared_ptr<const ModelGraph> model_graph_;
  std::vector<const std::byte*> fields_;
  std::int64_t position_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t samples_trained_ = 0;
  TrialResult news_;
};

}  // namespace covey
