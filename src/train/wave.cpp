#include "train/wave.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "train/trunk_stage.h"

namespace covey {
namespace {

data::Feed feed_for(const std::vector<TrialRunner*>& runners) {
  std::int64_t epochs = 0;
  std::int64_t batch_size = 0;
  std::vector<const BuiltTrial*> trials;
  for (const TrialRunner* runner : runners) {
    epochs = std::max(epochs, runner->last_epoch());
    batch_size = std::max(batch_size, runner->trial().graph.batch_size);
    trials.push_back(&runner->trial());
  }
  FeedLayout layout = lay_out_feed(trials);
  for (std::size_t i = 0; i < runners.size(); ++i)
    runners[i]->read_columns(std::move(layout.columns[i]));
  return {trials.front()->data->dataset(), epochs, batch_size, std::move(layout.stage)};
}

}  // namespace

Wave::Wave(std::vector<TrialRunner*> runners, const std::stop_token& token)
    : runners_(std::move(runners)),
      feed_(feed_for(runners_)),
      pool_(runners_.front()->trial().supply.pool),
      pass_on_stop_(token, [this] { stop(); }) {
  if (runners_.front()->has_team())
    feed_->read_only(
        [&lone = *runners_.front()](std::int64_t position) { return lone.needs(position); });
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < runners_.size(); ++index) {
    step_bytes_ = std::max(step_bytes_, runners_[index]->trial().step_bytes);
    if (runners_[index]->has_ended()) {
      report_.ended.insert(index);
    } else {
      waiting_.emplace(runners_[index]->position(), index);
    }
  }
  dispatch();
}

Wave::~Wave() {
  stop();
  wait_for_end({});
}

void Wave::stop() {
  stop_.request_stop();
  account_->hurry();
}

void Wave::wait_for_end(const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  deadline.wait(lock, changed_, "the job to end", [&] { return tasks_ == 0; });
}

void Wave::wait_for_start(const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  deadline.wait(lock, changed_, "the job to start",
                [&] { return tasks_ == 0 || report_.samples > 0; });
}

Wave::Report Wave::wait(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  report_.is_over = changed_.wait_for(lock, time, [&] { return tasks_ == 0; });
  return {std::exchange(report_.advanced, {}), std::exchange(report_.ended, {}), report_.samples,
          report_.is_over ? report_.seconds : seconds_so_far(), report_.is_over};
}

double Wave::seconds_so_far() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Wave::dispatch() {
  while (tasks_ < pool_.workers() && !stop_.stop_requested() && start_task()) ++tasks_;
}

// The trial that lags holds the feed up. Once nothing can, trials that are nearly done finish one
// after another, so that their owner saves each while the others still train.
std::set<Wave::Place>::iterator Wave::choose_trial() {
  const auto leader = std::prev(waiting_.end());
  const TrialRunner& runner = *runners_[leader->second];
  const bool finishes = feed_->is_all_ready() &&
                        runner.epochs_finished() + 1 == runner.last_epoch() &&
                        waiting_.size() + running_.size() > 2U * pool_.workers();
  return finishes ? leader : waiting_.begin();
}

bool Wave::start_task() {
  if (waiting_.empty() && running_.empty()) return false;
  std::int64_t oldest = std::numeric_limits<std::int64_t>::max();
  for (const std::set<Place>* places : {&waiting_, &running_}) {
    if (!places->empty()) oldest = std::min(oldest, places->begin()->first);
  }
  if (auto chunk = read_error_ ? std::nullopt : feed_->claim(oldest)) {
    pool_.state().submit(account_, [this, claimed = std::move(*chunk)] { fill(claimed); });
    return true;
  }

  std::vector<Place> due = take_due();
  if (due.empty()) return false;
  // Leaving half of the window lets the feed be filled while a lone trial trains.
  const auto [position, index] = due.front();
  const std::int64_t limit =
      std::clamp(position + feed_->capacity() / 2, runners_[index]->batch_end(), feed_->ready());
  if (idle_steppers_.empty()) idle_steppers_.push_back(std::make_shared<Stepper>());
  pool_.state().submit(account_, [this, limit, places = std::move(due),
                                  stepper = std::move(idle_steppers_.back())]() mutable {
    advance(places, limit, std::move(stepper));
  });
  idle_steppers_.pop_back();
  return true;
}

/// Moves the trials that the next task is to advance among the running ones.
std::vector<Wave::Place> Wave::take_due() {
  std::vector<Place> due;
  // The feed's first few chunks are all read before the first step, whatever the timing.
  if (waiting_.empty() || (report_.samples == 0 && running_.empty() && tasks_ > 0)) return due;
  const auto is_ready = [&](const Place& place) {
    return runners_[place.second]->batch_end() <= feed_->ready();
  };
  if (!runners_.front()->trial().backend().stacks_trials()) {
    if (std::ssize(running_) >= steps_at_once(step_bytes_, pool_.workers())) return due;
    if (const auto next = choose_trial(); is_ready(*next)) due.push_back(*next);
  } else if (running_.empty()) {
    // Steps go to the device many at a time, so the chunks that are being filled are worth the
    // wait.
    const bool is_filling =
        tasks_ > 0 && feed_->ready() < waiting_.begin()->first + feed_->capacity() / 2;
    if (!is_filling) std::ranges::copy_if(waiting_, std::back_inserter(due), is_ready);
  }
  for (const Place& place : due) running_.insert(waiting_.extract(place));
  return due;
}

void Wave::fill(const data::Feed::Chunk& chunk) {
  bool is_filled = false;
  std::exception_ptr error;
  try {
    is_filled = feed_->fill(chunk, stop_.get_token());
  } catch (...) {
    error = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (is_filled) feed_->complete(chunk);
  // Of several, always the earliest, whichever thread met it first.
  if (error && (!read_error_ || chunk.first < read_error_at_)) {
    read_error_ = error;
    read_error_at_ = chunk.first;
  }
  finish_task();
}

void Wave::advance(const std::vector<Place>& places, std::int64_t limit,
                   std::shared_ptr<Stepper> stepper) {
  std::vector<TrialRunner*> runners;
  std::int64_t samples = 0;
  for (const auto& [position, index] : places) {
    runners.push_back(runners_[index]);
    samples -= runners.back()->progress().samples;
  }
  stepper->advance(runners, *feed_, limit, stop_.get_token());

  const std::scoped_lock lock(mutex_);
  idle_steppers_.push_back(std::move(stepper));
  for (const auto& [position, index] : places) {
    const TrialRunner& runner = *runners_[index];
    running_.erase({position, index});
    samples += runner.progress().samples;
    if (runner.has_ended()) {
      report_.ended.insert(index);
    } else {
      waiting_.emplace(runner.position(), index);
      if (runner.epochs_finished() > position / runner.layout().epoch_length())
        report_.advanced.insert(index);
    }
  }
  if (report_.samples == 0) changed_.notify_all();
  report_.samples += samples;
  finish_task();
}

void Wave::finish_task() {
  --tasks_;
  dispatch();
  while (tasks_ == 0 && read_error_ && !waiting_.empty() && !stop_.stop_requested()) {
    const std::size_t index = waiting_.extract(waiting_.begin()).value().second;
    runners_[index]->fail_with(read_error_);
    report_.ended.insert(index);
    dispatch();
  }
  if (tasks_ == 0) {
    report_.seconds = seconds_so_far();
    for (TrialRunner* runner : runners_) runner->retire();
    feed_.reset();
    idle_steppers_.clear();
    changed_.notify_all();
  }
}

}  // namespace covey
