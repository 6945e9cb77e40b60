#include "sweep/sweep.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/workers.h"
#include "sweep/baseline.h"
#include "train/supervised.h"
#include "train/wave.h"

namespace covey {
namespace {

constexpr std::chrono::milliseconds kReportInterval{50};

}  // namespace

Settings settings_of(const Trial& trial) {
  if (!trial.settings.empty()) return trial.settings;
  const double rate =
      std::visit([](const auto& optimizer) { return optimizer.learning_rate; }, trial.optimizer);
  return {{"learning_rate", rate},
          {"batch_size", trial.batch_size},
          {"epochs", trial.epochs},
          {"seed", trial.seed}};
}

Ranking choose_ranking(const std::string& metric, const Trial& trial, TrainingData& data) {
  const bool has_validation = data.dataset().validation.has_value();
  if (!metric.empty()) return Ranking::parse(metric, has_validation);
  if (!trial.model) return {"loss", has_validation};
  const data::Survey& targets = data.targets().front();
  return {usual_metric(resolve_loss(trial.loss, targets), targets), has_validation};
}

Sweep::Sweep(FitOptions options, Ranking ranking)
    : options_(std::move(options)),
      ranking_(std::move(ranking)),
      supply_(resolve_pool(options_.pool, "workers", options_.workers), options_.memory_limit,
              options_.session_creator),
      progress_{.metric = ranking_.full_name()} {}

void Sweep::add(const Trial& trial, const std::shared_ptr<TrainingData>& data,
                std::int64_t memory_limit) {
  SessionSupply supply = supply_;
  if (memory_limit > 0) supply.environment.memory_limit = memory_limit;
  auto runner = std::make_unique<TrialRunner>(
      build_trial_graph(trial, *data, ranking_, supply.environment.memory_limit, supply.reused()),
      data->dataset(), supply);
  const TrialRunner::Footprint footprint = runner->footprint();
  if (entries_.empty()) {
    goal_ = runner->graph().model.metrics.at(ranking_.metric).goal;
    baseline_ = score_baseline(trial, runner->graph(), *data, supply_.pool);
  }
  entries_.push_back({results_.size(), data, std::move(runner), footprint});
  results_.push_back({.index = results_.size(), .settings = settings_of(trial)});
  progress_.total_samples += trial.epochs * data->dataset().train.size();
}

void Sweep::add_failed(const Trial& trial, const std::exception_ptr& error) {
  results_.push_back({.index = results_.size(),
                      .settings = settings_of(trial),
                      .status = Status::failed,
                      .error = message_of(error),
                      .exception = error});
}

Results Sweep::results() const { return {results_, ranking_.full_name(), goal_, baseline_}; }

std::vector<std::vector<Sweep::Entry*>> Sweep::plan_waves() {
  struct Filling {
    std::size_t wave;
    double held;
    double largest_step;
  };
  std::vector<std::vector<Entry*>> waves;
  std::map<const TrainingData*, Filling> open;
  for (Entry& entry : entries_) {
    const auto [found, is_first] = open.try_emplace(entry.data.get());
    Filling& filling = found->second;
    filling.held += entry.footprint.held;
    filling.largest_step = std::max(filling.largest_step, entry.footprint.borrowed);
    const std::int64_t steps_at_once =
        is_first
            ? 1
            : std::min<std::int64_t>(std::ssize(waves[filling.wave]) + 1, supply_.pool.workers());
    if (is_first || filling.held + filling.largest_step * static_cast<double>(steps_at_once) >
                        static_cast<double>(supply_.environment.memory_limit)) {
      filling = {waves.size(), entry.footprint.held, entry.footprint.borrowed};
      waves.emplace_back();
    }
    waves[filling.wave].push_back(&entry);
  }
  return waves;
}

void Sweep::run() {
  start_ = std::chrono::steady_clock::now();
  progress_.trials = results_.size();
  for (const TrialResult& result : results_) {
    if (result.status != Status::failed) continue;
    ++progress_.failed;
    if (options_.on_result) options_.on_result(result);
  }
  report_notes();
  report_progress();
  for (const std::vector<Entry*>& wave : plan_waves()) {
    if (!options_.stop.stop_requested()) run_wave(wave);
    for (Entry* entry : wave) entry->runner.reset();
  }
}

void Sweep::run_wave(const std::vector<Entry*>& entries) {
  std::vector<TrialRunner*> runners(entries.size());
  std::ranges::transform(entries, runners.begin(),
                         [](const Entry* entry) { return entry->runner.get(); });
  const Progress before = progress_;
  Wave wave(runners, entries.front()->data->dataset(), supply_.pool, options_.stop);
  for (bool is_over = false; !is_over;) {
    Wave::Report report = wave.wait(kReportInterval);
    is_over = report.is_over;
    progress_.samples = before.samples + report.samples_trained;
    progress_.total_samples = before.total_samples - report.samples_dropped;
    std::set<std::size_t> changed;
    for (TrialResult& news : report.news) {
      const std::size_t index = entries[news.index]->index;
      record(index, std::move(news));
      changed.insert(index);
    }
    for (const std::size_t index : changed) {
      if (options_.on_result) options_.on_result(results_[index]);
    }
    report_progress();
  }
}

void Sweep::record(std::size_t index, TrialResult news) {
  TrialResult& result = results_[index];
  merge_news(result, std::move(news));
  if (result.status == Status::done) ++progress_.done;
  if (result.status == Status::failed) ++progress_.failed;
  if (!result.trained) return;
  const double score = result.metrics.at(progress_.metric);
  if (!progress_.best || is_better(score, *progress_.best, goal_)) progress_.best = score;
}

void Sweep::report_notes() const {
  std::set<std::vector<std::string>> said;
  std::set<const TrainingData*> seen;
  for (const Entry& entry : entries_) {
    if (!options_.on_note || !seen.insert(entry.data.get()).second) continue;
    if (const auto [notes, is_new] = said.insert(entry.data->notes()); is_new)
      std::ranges::for_each(*notes, options_.on_note);
  }
}

void Sweep::report_progress() {
  progress_.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  if (options_.on_progress) options_.on_progress(progress_);
}

}  // namespace covey
