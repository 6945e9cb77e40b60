#include "sweep/round.h"

#include <algorithm>
#include <map>

namespace covey {
namespace {

constexpr std::chrono::milliseconds kTick{50};

}  // namespace

double Round::WaveRoster::bytes(const BuiltTrial* more) const {
  const BuiltTrial& first = *trials.front();
  const double held = held_bytes + (more != nullptr ? more->held_bytes : 0);
  if (first.backend().stacks_trials()) {
    if (more == nullptr) return held + stacked_bytes;
    return held + stacked_bytes + more->step_bytes +
           (programs.contains(more->program_hash) ? 0 : more->stack_bytes);
  }
  const double step = std::max(step_bytes, more != nullptr ? more->step_bytes : 0);
  const std::int64_t steps =
      std::min<std::int64_t>(std::ssize(trials) + (more != nullptr ? 1 : 0),
                             steps_at_once(step, first.supply.pool.workers()));
  return held + step * static_cast<double>(steps);
}

void Round::WaveRoster::add(const BuiltTrial& trial) {
  trials.push_back(&trial);
  held_bytes += trial.held_bytes;
  step_bytes = std::max(step_bytes, trial.step_bytes);
  stacked_bytes += trial.step_bytes;
  if (programs.insert(trial.program_hash).second) stacked_bytes += trial.stack_bytes;
}

Round::Round(const std::vector<const BuiltTrial*>& trials, Options options)
    : options_(std::move(options)) {
  std::map<const TrainingData*, WaveRoster*> filling;
  for (const BuiltTrial* trial : trials) {
    if (options_.has_team(*trial)) {
      waiting_.emplace_back().add(*trial);
      continue;
    }
    WaveRoster*& roster = filling[trial->data.get()];
    if (roster == nullptr ||
        roster->bytes(trial) * static_cast<double>(options_.waves_together) > options_.memory_bytes)
      roster = &waiting_.emplace_back();
    roster->add(*trial);
  }
}

bool Round::is_over() const {
  return active_.empty() && (waiting_.empty() || options_.stop.stop_requested());
}

void Round::start_waves() {
  while (!waiting_.empty() && !options_.stop.stop_requested()) {
    const WaveRoster& roster = waiting_.front();
    double bytes = roster.bytes();
    std::int64_t training = 0;
    for (const Active& active : active_) {
      if (active.members.front().runner->has_team()) return;
      bytes += active.bytes;
      training += std::ranges::count(active.members, false, &Member::is_at_rest);
    }
    const int workers = roster.trials.front()->supply.pool.workers();
    const bool is_busy = std::ssize(active_) >= options_.waves_together && training / 2 >= workers;
    if (!active_.empty() && (bytes > options_.memory_bytes || is_busy)) return;

    Active active{.bytes = roster.bytes()};
    std::vector<TrialRunner*> runners;
    for (const BuiltTrial* trial : roster.trials) {
      std::unique_ptr<TrialRunner> runner = options_.open(*trial);
      runners.push_back(runner.get());
      active.members.push_back({std::move(runner), runners.back()->progress().samples});
    }
    active.wave = std::make_unique<Wave>(runners, options_.stop);
    active_.push_back(std::move(active));
    waiting_.pop_front();
  }
}

void Round::listen(Active& active, std::chrono::milliseconds wait) const {
  if (active.latest.is_over) return;
  active.latest = active.wave->wait(wait);
  const auto queue = [&](Member& member, bool is_at_rest) {
    if (member.is_at_rest) return;
    member.is_at_rest = is_at_rest;
    if (is_at_rest) active.resting.push_back(&member);
    if (!is_at_rest && !std::exchange(member.is_queued, true)) active.advanced.push_back(&member);
  };
  for (const std::size_t index : active.latest.ended) queue(active.members[index], true);
  for (const std::size_t index : active.latest.advanced) queue(active.members[index], false);
  // A visit waits for the step under way. A team's first step waits for members that start only
  // after this thread has told them how things stand.
  const bool is_gathering = active.members.front().runner->has_team() && active.latest.samples == 0;
  if (active.latest.is_over ||
      (!is_gathering &&
       active.latest.seconds >= active.visited_at + options_.seconds_between_visits)) {
    active.visited_at = active.latest.seconds;
    for (Member& member : active.members) queue(member, active.latest.is_over);
  }
}

bool Round::visit_next(Active& active) const {
  const bool is_at_rest = !active.resting.empty();
  std::deque<Member*>& queue = is_at_rest ? active.resting : active.advanced;
  if (queue.empty()) return false;
  Member& member = *queue.front();
  queue.pop_front();
  member.is_queued = false;
  if (member.is_at_rest == is_at_rest) options_.visit(*member.runner, is_at_rest);
  return true;
}

void Round::work(bool starts_waves) {
  if (starts_waves) start_waves();
  const bool is_behind =
      std::ranges::any_of(active_, [](const Active& active) { return !active.resting.empty(); });
  for (Active& active : active_)
    listen(active, !is_behind && &active == &active_.front() ? kTick : kTick.zero());

  const auto deadline = std::chrono::steady_clock::now() + kTick;
  for (bool has_more = true; has_more && std::chrono::steady_clock::now() < deadline;) {
    has_more = false;
    for (Active& active : active_) has_more = visit_next(active) || has_more;
  }
  active_.remove_if([&](const Active& active) {
    if (!active.latest.is_over || !active.resting.empty()) return false;
    earlier_samples_ += active.samples();
    return true;
  });
}

std::int64_t Round::samples() const {
  std::int64_t samples = earlier_samples_;
  for (const Active& active : active_) samples += active.samples();
  return samples;
}

std::vector<TrialProgress> Round::running(std::size_t most) const {
  std::vector<TrialProgress> trials;
  for (const Active& active : active_) {
    for (const Member& member : active.members) {
      if (trials.size() == most) return trials;
      if (member.is_at_rest || active.latest.seconds <= 0 || !member.runner->leads()) continue;
      TrialProgress& trial = trials.emplace_back(member.runner->progress());
      trial.samples_per_second =
          static_cast<double>(trial.samples - member.first_samples) / active.latest.seconds;
    }
  }
  return trials;
}

}  // namespace covey
