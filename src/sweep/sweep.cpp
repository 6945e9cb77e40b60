#include "sweep/sweep.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/wording.h"
#include "base/workers.h"
#include "nn/goal.h"
#include "nn/schedule_factor.h"
#include "sweep/baseline.h"
#include "sweep/display.h"
#include "sweep/halving.h"
#include "sweep/labels.h"

namespace covey {
namespace {

constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();

FitOptions checked_options(FitOptions options) {
  if (options.halving) check_halving(*options.halving);
  kNotNegative.check("time_limit", options.time_limit);
  kPositive.check("checkpoint_interval", options.checkpoint_interval);
  return options;
}

/// The ranks of one machine share its memory.
double spare_bytes(const Backend& backend, const Team& team) {
  const std::size_t users = backend.device() == Device::cpu() ? team.ranks_on_machine() : 1;
  return static_cast<double>(backend.spare_bytes()) / static_cast<double>(users);
}

bool trains_on_at_zero(const Trial& trial, std::int64_t schedule_epochs, std::int64_t samples) {
  const std::int64_t steps = divide_up(samples, trial.batch_size);
  const nn::Schedule schedule = nn::in_steps(trial.schedule, steps, schedule_epochs);
  const auto* cosine = std::get_if<nn::CosineSchedule>(&schedule);
  return trial.epochs > schedule_epochs && cosine != nullptr && cosine->final_factor == 0 &&
         cosine->steps <= schedule_epochs * steps;
}

bool overlooks_columns(const ModelGraph& model) {
  const auto features = model.inputs.find(std::string(data::kFeaturesField));
  return model.preparation.channels != 0 && features != model.inputs.end() &&
         std::ranges::count(ancestors(model.roots()), edge_of(features->second).node) == 0;
}

config::Item as_table(const Settings& settings) {
  config::Item table{config::Table()};
  for (const auto& [key, value] : settings)
    put(table, key, std::visit([](const auto& each) { return config::Item{each}; }, value));
  return table;
}

}  // namespace

Sweep::Sweep(FitOptions options, Ranking ranking, Team& team, RunFolder* folder)
    : options_(checked_options(std::move(options))),
      ranking_(std::move(ranking)),
      team_(team),
      folder_(folder),
      supply_({resolve_pool(options_.pool, "workers", options_.workers), options_.device,
               options_.memory_limit, options_.memory_share, options_.session_creator}),
      callbacks_(
          std::make_shared<TrialCallbacks>(TrialCallbacks{options_.on_step, options_.on_epoch})),
      memory_bytes_(options_.memory_limit > 0 || options_.memory_share > 0
                        ? static_cast<double>(supply_.environment.memory_limit)
                        : spare_bytes(*supply_.environment.backend, team)) {
  standings_.outcome.metric = ranking_.full_name();
  standings_.outcome.group_size = options_.repeats * std::max<std::int64_t>(options_.folds, 1);
}

void Sweep::add(const Request& request) {
  SessionSupply supply = supply_;
  if (request.memory_limit > 0) {
    supply.environment.memory_limit =
        resolve_memory_limit(*supply.environment.backend, request.memory_limit, 0);
  }
  auto trial = std::make_unique<PlannedTrial>(request.trial, request.data, ranking_, supply);
  trial->index = trials_.size();
  trial->callbacks = callbacks_;
  if (baselines_.empty()) standings_.outcome.goal = trial->graph.goal();
  if (!baselines_.contains(request.data.get())) {
    check_test_data(*trial);
    if (team_.leads() && overlooks_columns(trial->graph.model)) {
      pending_.warnings.emplace_back(
          "the model takes the table's pictures as x, and never reads its other columns, which "
          "are the field \"features\"; join those, or list the column of pictures in ignore");
    }
    baselines_[request.data.get()] =
        score_baseline(request.trial, trial->graph, *request.data, supply_.pool);
  }
  if (folder_ != nullptr && team_.leads() && pending_.warnings.empty() &&
      trains_on_at_zero(request.trial, folder_->schedule_epochs(trial->index, request.trial.epochs),
                        trial->train_size())) {
    pending_.warnings.emplace_back(
        "a cosine schedule keeps its length, and ends at a rate of 0, so the added epochs will "
        "change no weight; to train for longer, start a new run");
  }
  trials_.push_back(std::move(trial));
  enter(request, nullptr);
}

void Sweep::add_failed(const Request& request, const std::exception_ptr& error) {
  // To mark it failed would put its work so far out of the results.
  if (folder_ != nullptr && folder_->has_work(trials_.size())) std::rethrow_exception(error);
  trials_.emplace_back();
  enter(request, error);
}

void Sweep::enter(const Request& request, const std::exception_ptr& error) {
  const std::size_t index = trials_.size() - 1;
  const auto place = static_cast<std::int64_t>(index % standings_.outcome.group_size);
  const std::int64_t folds = std::max<std::int64_t>(options_.folds, 1);
  TrialResult result{.index = index, .settings = request.trial.settings};
  if (options_.repeats > 1) result.repeat = place / folds;
  if (options_.folds > 0) result.fold = place % folds;
  if (error) {
    result.status = Status::failed;
    result.error = message_of(error);
    result.exception = error;
  }
  standings_.add(std::move(result));
  data_.push_back(request.data);
  if (folder_ == nullptr) return;
  RunFolder::Description& description = descriptions_.emplace_back(request.description);
  description.epochs = request.trial.epochs;
  if (description.config) return;
  description.settings = as_table(request.trial.settings);
  description.identity = identity_of(request.trial, error ? nullptr : &trials_.back()->graph);
}

void Sweep::begin() {
  double bytes = 0;
  for (const auto& trial : trials_) bytes += trial ? trial->held_bytes : 0;
  // What trials leave behind is in host memory, whatever their device.
  const bool is_on_host = supply_.environment.backend->device() == Device::cpu();
  fits_in_memory_ =
      bytes <= (is_on_host ? memory_bytes_ : spare_bytes(*backend_of(Device::cpu()), team_));
  if (folder_ == nullptr) {
    shelf_.emplace(fits_in_memory_);
    return;
  }
  Identity shared = identity_of(options_);
  shared["metric"] = standings_.outcome.metric;
  shared["goal"] = name_of(nn::kGoals, standings_.outcome.goal);
  std::map<const TrainingData*, Identity> of_data;
  for (std::size_t index = 0; index < trials_.size(); ++index) {
    const auto [data, is_new] = of_data.try_emplace(data_[index].get());
    if (is_new) data->second = identity_of(*data_[index], supply_.pool);
    descriptions_[index].identity.insert(shared.begin(), shared.end());
    descriptions_[index].identity.insert(data->second.begin(), data->second.end());
  }
  const bool has_moved = folder_->is_resumed() && folder_->was_on_gpu() == is_on_host;
  folder_->begin(std::move(descriptions_), !is_on_host);
  if (has_moved && options_.on_note) {
    options_.on_note(
        fmt::format("the run moves to {} from {}; it will agree with one that had stayed within "
                    "rounding, but not bit for bit",
                    is_on_host ? "the CPU" : "a GPU", is_on_host ? "a GPU" : "the CPU"));
  }
}

/// Finds out where each trial stands, and brings its files up to date with its checkpoint.
void Sweep::recover() {
  std::vector<std::size_t> without_checkpoint;
  for (const PlannedTrial* trial : own_share(due_for(kNoEnd))) {
    const std::unique_ptr<TrialRunner> runner = open(*trial, kNoEnd);
    if (runner->position() > 0) visit(*runner, true);
    if (runner->position() == 0 && folder_->has_work(trial->index))
      without_checkpoint.push_back(trial->index);
  }
  if (!without_checkpoint.empty()) {
    pending_.warnings.push_back(fmt::format(
        "trial {}{} will be trained again from the start, for lack of a checkpoint",
        trial_id(without_checkpoint[0]),
        without_checkpoint.size() > 1 ? fmt::format(" and {} more", without_checkpoint.size() - 1)
                                      : ""));
  }
  hear(false);
}

Results Sweep::run() {
  const std::stop_callback pass_on_stop(options_.stop, [this] { stop_.request_stop(); });
  begin();
  if (options_.on_note) std::ranges::for_each(notes_of(data_, options_.folds), options_.on_note);
  if (options_.on_warning)
    std::ranges::for_each(warnings_of(data_, options_.folds), options_.on_warning);
  if (folder_ != nullptr && folder_->is_resumed()) recover();
  try {
    for (const TrialResult& result : standings_.outcome.trials) {
      if (result.status != Status::failed) continue;
      if (folder_ != nullptr && team_.leads()) folder_->record(result, false);
      if (options_.on_result) options_.on_result(result);
    }
    train();
    return conclude();
  } catch (...) {
    salvage();
    throw;
  }
}

void Sweep::train() {
  std::vector<std::int64_t> epochs;
  for (const auto& trial : trials_) epochs.push_back(trial ? trial->graph.epochs : 0);
  const std::vector<std::int64_t> rungs = rungs_of(options_.halving, std::ranges::max(epochs));
  std::vector<std::size_t> contenders(trials_.size() / standings_.outcome.group_size);
  std::iota(contenders.begin(), contenders.end(), 0);

  standings_.start();
  expect_samples(rungs, 0);
  if (options_.on_progress) options_.on_progress(standings_.progress(latest_));
  for (std::size_t rung = 0; rung < rungs.size(); ++rung) {
    train_until(rungs[rung]);
    if (!due_for(rungs[rung]).empty()) return;
    const Verdict verdict =
        judge(standings_.outcome, epochs, contenders, rungs[rung], *options_.halving);
    prune(verdict.pruned, rungs[rung]);
    contenders = verdict.going_on;
    expect_samples(rungs, rung + 1);
  }
  train_until(kNoEnd);
}

/// Each trial that is left has an equal chance at each rung that is still to come.
void Sweep::expect_samples(const std::vector<std::int64_t>& rungs, std::size_t reached) {
  for (const PlannedTrial* trial : due_for(kNoEnd)) {
    double epochs = 0;
    double chance = 1;
    std::int64_t counted = 0;
    for (std::size_t rung = reached; rung <= rungs.size(); ++rung) {
      const std::int64_t until =
          std::min(trial->graph.epochs, rung < rungs.size() ? rungs[rung] : kNoEnd);
      epochs += chance * static_cast<double>(until - std::exchange(counted, until));
      if (options_.halving) chance /= static_cast<double>(options_.halving->factor);
    }
    standings_.expect(trial->index,
                      std::llround(epochs * static_cast<double>(trial->train_size())));
  }
}

void Sweep::prune(const std::vector<std::size_t>& groups, std::int64_t epoch) {
  const std::size_t size = standings_.outcome.group_size;
  for (const std::size_t group : groups) {
    for (TrialResult& trial : std::span(standings_.outcome.trials).subspan(group * size, size)) {
      // One that has come further did so before the run was resumed with more rivals.
      if (trial.status == Status::failed ||
          (trial.status == Status::done && std::ssize(trial.history) <= epoch))
        continue;
      trial.status = Status::pruned;
      if (shelf_) shelf_->drop(trial.index);
      if (folder_ != nullptr && team_.leads()) folder_->record(trial, false);
      if (options_.on_result) options_.on_result(trial);
    }
  }
  summary_is_stale_ = true;
}

/// With the baseline of the leading trial's data, which may be swept.
Results Sweep::results_so_far() {
  detail::Outcome& outcome = standings_.outcome;
  const std::size_t leader = baselines_.size() > 1 ? Results(outcome).ranking()[0] : 0;
  const auto own = baselines_.find(data_[leader].get());
  outcome.baseline = own != baselines_.end() ? own->second : std::nullopt;
  return Results(outcome);
}

Results Sweep::conclude() {
  detail::Outcome& outcome = standings_.outcome;
  const bool is_complete = due_for(kNoEnd).empty();
  outcome.timed_out = !is_complete && latest_.timed_out && !latest_.was_stopped;
  if (options_.on_progress) options_.on_progress(standings_.progress(latest_));
  Results results = results_so_far();
  if (!team_.leads()) return results;
  if (results.has_winner() && results.best().status == Status::pruned && options_.on_warning)
    options_.on_warning("every setting that halving kept has failed, so a pruned one wins");

  std::optional<Confusion> confusion;
  if (results.has_winner() && (is_complete || outcome.timed_out)) {
    Trials winners;
    for (const std::size_t index : results.groups()[0].trials)
      winners.push_back(trials_[index].get());
    outcome.test = score_on_test(results, winners);
    if (folder_ != nullptr) confusion = confusion_of(results, winners);
    if (!outcome.test.empty()) results = results_so_far();
  }
  if (folder_ != nullptr) {
    folder_->write_summary(results, confusion);
    folder_->write_report();
  }
  return results;
}

/// After an error, which is the one to report, the summary says what was saved if it still can.
void Sweep::salvage() {
  if (folder_ == nullptr || !team_.leads()) return;
  for (News& news : pending_.news) standings_.record(std::move(news));
  try {
    folder_->write_summary(results_so_far());
    folder_->write_report();
  } catch (const Error&) {
    return;
  }
}

}  // namespace covey
