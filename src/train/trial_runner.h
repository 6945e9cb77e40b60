#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "covey/results.h"
#include "data/feed.h"
#include "nn/scoreboard.h"
#include "train/checkpoint.h"
#include "train/planned_trial.h"

namespace covey {

/// Takes one trial through a feed, a stretch at a time, on whichever thread calls it next. Between
/// calls it holds its weights, its optimizer's state and its best epoch's weights, and no more.
class TrialRunner {
 public:
  struct Options {
    /// It pauses after this epoch, unless it is done by then.
    std::int64_t last_epoch = std::numeric_limits<std::int64_t>::max();
    /// Whether `take_checkpoint` is to give the state in which it is done.
    bool saves_the_end = false;
  };

  /// Throws a `DataError` if the checkpoint that it is to go on `from` does not fit the trial.
  TrialRunner(PlannedTrial trial, const Options& options, std::optional<Checkpoint> from);

  const PlannedTrial& trial() const { return trial_; }
  std::int64_t last_epoch() const { return std::min(options_.last_epoch, trial_.graph.epochs); }

  // For the thread that advances it.

  /// Whether it is done, has failed or has paused.
  bool has_ended() const { return has_ended_; }

  /// Where in the feed its next batch starts, and where that ends.
  std::int64_t position() const { return now_.position; }
  std::int64_t batch_end() const;
  std::int64_t epochs_finished() const { return now_.position / epoch_length_; }

  /// Says which of the feed's columns are the inputs of its steps.
  void read_columns(std::vector<std::size_t> columns) { columns_ = std::move(columns); }

  /// Runs batches that end by `limit`, for a few hundredths of a second at most. What goes wrong
  /// ends the trial, and is not thrown.
  void advance(const data::Feed& feed, std::int64_t limit, Workspace& workspace,
               const std::stop_token& stop);

  void fail_with(const std::exception_ptr& error);

  /// Says that it will not be advanced again.
  void retire() { trial_.supply.claim.reset(); }

  // For any thread, at any time. The last two wait for a stretch that is running.

  /// These lack the settings, and the progress its speed.
  TrialResult result() const;
  TrialProgress progress() const;

  /// The model as it is between two steps; or nothing before the first, or after the end.
  std::optional<Model> snapshot(const Deadline& deadline);

  /// Nothing if it has not moved since the last call, or has failed.
  std::optional<Checkpoint> take_checkpoint();

 private:
  struct Batch {
    PreparedRun run;
    std::vector<Tensor> outputs;
  };

  /// Training or validation.
  struct Phase {
    nn::Scoreboard scoreboard;
    bool trains;
    /// A full one and the short last one, for each padded length.
    std::map<BatchSize, Batch> batches = {};
  };

  using ValueOf = std::function<Tensor(const Node& variable)>;

  // In trial_runner.cpp: training.
  BatchSize view(const data::Feed& feed);
  void start(const data::Feed& feed);
  void run_batch(SessionState& state, const data::Feed& feed, const Loan& loan);
  void finish_step(SessionState& state, const Batch& batch, std::int64_t rows);
  void finish_epoch(SessionState& state);
  void call(const TrialCallback& callback, std::int64_t epoch, Metrics metrics,
            SessionState& state);
  bool is_best(const Epoch& epoch) const;
  void settle();
  void release();

  // In trial_state.cpp: its state as models, results and checkpoints.
  void restore(Checkpoint checkpoint);
  Checkpoint capture(const SessionState& state, bool copies) const;
  NamedTensors weights_in(const ValueOf& value_of);
  Model model_of(NamedTensors weights, bool copies) const;
  void publish();

  PlannedTrial trial_;
  const Options options_;
  const std::int64_t train_size_;
  const std::int64_t epoch_length_;

  /// Guards all down to the mutex.
  Turns turns_{"the trial"};
  std::optional<Session> session_;
  /// Its tensors are empty while there is a session, which has them.
  Checkpoint now_;
  bool has_moved_ = false;
  bool has_ended_ = false;
  Status status_ = Status::unfinished;
  std::exception_ptr error_;
  std::optional<double> recent_loss_;
  std::optional<Model> best_;
  Phase training_;
  Phase validation_;
  std::shared_ptr<const ModelGraph> model_graph_;
  std::vector<std::size_t> columns_;
  std::vector<const std::byte*> fields_;
  /// By field: sequences, without the padding that their batch does not need.
  std::vector<std::vector<std::byte>> trimmed_;

  /// Guards the rest, which is as of the latest stretch.
  mutable std::mutex mutex_;
  TrialResult result_;
  TrialProgress progress_;
};

}  // namespace covey
