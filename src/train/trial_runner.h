#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "covey/results.h"
#include "train/batch_layout.h"
#include "train/epoch_scores.h"
#include "train/sharded_steps.h"
#include "train/trial_models.h"
#include "train/trial_monitor.h"

namespace covey {

/// One trial on its way through a feed, which a `Stepper` takes it along a stretch at a time.
/// Between stretches it holds its weights, its optimizer's state and its best epoch's weights, and
/// no more.
class TrialRunner {
 public:
  struct Options {
    /// It pauses after this epoch, unless it is done by then.
    std::int64_t last_epoch = std::numeric_limits<std::int64_t>::max();
    /// Whether `take_checkpoint` is to give the state in which it is done.
    bool saves_the_end = false;
    /// The ranks that share its shards, each with a runner of its own; or null.
    std::shared_ptr<Channel> team = nullptr;
  };

  /// Throws a `DataError` if the checkpoint that it is to go on `from` does not fit the trial.
  TrialRunner(BuiltTrial trial, const Options& options, std::optional<Checkpoint> from);

  const BuiltTrial& trial() const { return trial_; }
  std::int64_t last_epoch() const { return std::min(options_.last_epoch, trial_.graph.epochs); }

  /// Whether other ranks take its steps too; and whether this is the one that saves and reports it.
  bool has_team() const { return options_.team != nullptr; }
  bool leads() const { return !has_team() || options_.team->rank() == 0; }

  /// Whether it will read that position of the feed. For any thread.
  bool needs(std::int64_t position) const {
    return !has_team() || position < first_batch_end_ || sharded_->needs(position);
  }

  // For the thread that advances it.

  /// Whether it is done, has failed or has paused.
  bool has_ended() const { return has_ended_; }

  /// Where in the feed its next batch starts, and where that ends.
  std::int64_t position() const { return now_.position; }
  std::int64_t batch_end() const { return layout_.batch_end(now_.position); }
  std::int64_t epochs_finished() const { return now_.position / layout_.epoch_length(); }

  const BatchLayout& layout() const { return layout_; }
  void read_columns(std::vector<std::size_t> columns) { layout_.read_columns(std::move(columns)); }

  /// A step for one size of batch, in training or in validation.
  struct Step {
    BatchSize size;
    bool trains;
    PreparedRun run = {};
    std::vector<Tensor> outputs = {};
  };

  // A stretch is these calls, on one thread: `begin_stretch`; while it has not ended, any number of
  // `next_step`, each with a `complete` for every time that it has been run; and `end_stretch`.
  // What goes wrong in them ends the trial, and is not thrown.

  void begin_stretch(const data::Feed& feed);

  /// For the batch at `position`; or null, if the trial has failed over it.
  Step* next_step(const data::Feed& feed);
  const SessionLease& session() const { return *lease_; }

  /// Takes in the step's outputs, and moves on by its batch.
  void complete(const Step& step);

  /// For a trial with shards, in the place of those two. A stop of any of its team pauses it.
  void step_in_shards(const data::Feed& feed, Stream& stream, const std::stop_token& stop);

  /// Ends the trial with what a step has failed with.
  void fail_step(const std::exception_ptr& error);

  void end_stretch();

  /// Outside a stretch.
  void fail_with(const std::exception_ptr& error);

  /// Says that it will not be advanced again.
  void retire() { trial_.supply.claim.reset(); }

  // For any thread, at any time. The last two wait for a stretch that is running.

  /// These lack the settings, and the progress its speed.
  TrialResult result() const { return monitor_.result(); }
  TrialProgress progress() const { return monitor_.progress(); }

  /// The model as it is between two steps; or nothing before the first, or after the end.
  std::optional<Model> snapshot(const Deadline& deadline);

  /// Nothing if it has not moved since the last call, or has failed.
  std::optional<Checkpoint> take_checkpoint();

 private:
  /// Calls `function`, and ends the trial with whatever that throws.
  template <class Function>
  void attempt(const Function& function);

  void restore(Checkpoint checkpoint);
  void start(const data::Feed& feed);
  /// `outputs` are those of each shard.
  using Outputs = std::span<const std::vector<Tensor>>;
  void move_on(std::int64_t rows, bool trains, Outputs outputs);
  void finish_training_step(std::int64_t rows, Outputs outputs);
  void finish_epoch();
  void call(const TrialCallback& callback, std::int64_t epoch, Metrics metrics);
  std::int64_t latest_epoch() const;
  NamedTensors weights_in(const SessionLease& session);
  Checkpoint capture(const SessionLease& session, bool copies) const;
  void settle();
  void release();
  void publish() { monitor_.publish(now_, status_, error_, models_.best()); }

  BuiltTrial trial_;
  const Options options_;
  BatchLayout layout_;
  TrialMonitor monitor_;

  /// Guards the rest.
  FairMutex fair_mutex_{"the trial"};
  std::optional<Session> session_;
  /// Held through a stretch.
  std::optional<FairLock> lock_;
  std::optional<SessionLease> lease_;
  /// Its tensors are empty while there is a session, which has them.
  Checkpoint now_;
  bool has_moved_ = false;
  bool has_ended_ = false;
  Status status_ = Status::unfinished;
  std::exception_ptr error_;
  TrialModels models_;
  EpochScores scores_;
  /// By whether they train: a full one and the short last one, for each padded length.
  std::map<std::pair<bool, BatchSize>, Step> steps_;
  /// Null without shards.
  std::unique_ptr<ShardedSteps> sharded_;
  /// Variables may start from the whole of that batch.
  std::int64_t first_batch_end_ = 0;
};

}  // namespace covey
