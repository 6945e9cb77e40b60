#include "sweep/stored_order.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "sweep/display.h"
#include "sweep/options.h"

namespace covey {
namespace {

/// The first trial of each setting.
using Entries = std::vector<Manifest::Entry>;
using KeySet = std::set<std::string>;
/// For each stored setting, which of the wanted ones it is.
using Matches = std::vector<std::optional<std::size_t>>;

/// It follows the epochs, which may have grown.
constexpr const char* kScheduleSteps = "train.schedule.steps";

Entries entries_of(const TrialList& list, std::size_t group_size) {
  Entries entries;
  std::set<Identity> seen;
  std::map<const TrainingData*, Identity> of_data;
  for (std::size_t first = 0; first < list.requests.size(); first += group_size) {
    const TrialRequest& request = list.requests[first];
    seen.insert(
        entries.emplace_back(Manifest::Entry{request.config->identity(), request.trial.epochs})
            .identity);
    of_data[request.data.get()];
  }
  // Paths are no part of an identity, so only their samples tell swept files apart.
  if (seen.size() == entries.size() || of_data.size() == 1) return entries;
  for (auto& [data, identity] : of_data) identity = identity_of(*data, Pool());
  for (std::size_t group = 0; group < entries.size(); ++group) {
    const Identity& data = of_data.at(list.requests[group * group_size].data.get());
    entries[group].identity.insert(data.begin(), data.end());
  }
  return entries;
}

KeySet keys_that_vary(const Entries& entries) {
  KeySet keys;
  for (const Manifest::Entry& entry : entries) {
    Identity differing;
    std::ranges::set_symmetric_difference(entries[0].identity, entry.identity,
                                          std::inserter(differing, differing.end()));
    for (const auto& [key, value] : differing) keys.insert(key);
  }
  return keys;
}

Identity values_at(const Manifest::Entry& entry, const KeySet& keys) {
  Identity values;
  for (const std::string& key : keys) {
    if (const auto found = entry.identity.find(key); found != entry.identity.end())
      values.insert(*found);
  }
  return values;
}

std::vector<std::size_t> by_epochs(const Entries& entries) {
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return entries[index].epochs; });
  return order;
}

/// Pairs settings that agree in `keys`: those with equal epochs, or else in the order of their
/// epochs.
Matches match(const Entries& stored, const Entries& wanted, const KeySet& keys, bool needs_epochs) {
  const auto mark_of = [&](const Manifest::Entry& entry) {
    return std::pair(values_at(entry, keys), needs_epochs ? entry.epochs : 0);
  };
  std::map<std::pair<Identity, std::int64_t>, std::deque<std::size_t>> waiting;
  for (const std::size_t index : by_epochs(wanted))
    waiting[mark_of(wanted[index])].push_back(index);
  Matches matches(stored.size());
  for (const std::size_t index : by_epochs(stored)) {
    std::deque<std::size_t>& alike = waiting[mark_of(stored[index])];
    if (alike.empty()) continue;
    matches[index] = alike.front();
    alike.pop_front();
  }
  return matches;
}

Matches best_matches(const Entries& stored, const Entries& wanted) {
  KeySet keys = keys_that_vary(wanted);
  for (const std::string& key : keys_that_vary(stored)) {
    if (wanted[0].identity.contains(key)) keys.insert(key);
  }
  Matches exact = match(stored, wanted, keys, true);
  const std::size_t found = stored.size() - std::ranges::count(exact, std::optional<std::size_t>());
  if (found == std::min(stored.size(), wanted.size())) return exact;
  keys.erase(kScheduleSteps);
  return match(stored, wanted, keys, false);
}

[[noreturn]] void refuse_lost(const Entries& stored, std::size_t group, std::size_t trial) {
  std::vector<std::string> values;
  KeySet keys = keys_that_vary(stored);
  keys.erase(kScheduleSteps);
  for (const auto& [key, value] : values_at(stored[group], keys))
    values.push_back(fmt::format("{} = {}", key, value));
  if (values.empty()) values.push_back(count_of(stored[group].epochs, "epoch"));
  fail<ArgumentError>(
      "cannot be resumed, since the search no longer has trial {}, with {}. A grid may gain "
      "values, "
      "but only the last trials may be left out; undo this, or choose another folder",
      trial_id(trial), list_some(values));
}

}  // namespace

Candidates in_stored_order(Candidates candidates, const FitOptions& options,
                           const RunFolder& folder) {
  const auto group_size = static_cast<std::size_t>(group_size_of(options));
  const TrialList list = list_trials(candidates, options, nullptr);
  const Entries wanted = entries_of(list, group_size);
  const Entries& trials = folder.stored_trials();
  Entries stored;
  for (std::size_t first = 0; first < trials.size(); first += group_size)
    stored.push_back(trials[first]);
  // With other repeats or folds, no order would help, and the folder says why.
  const Identity grouping = {{"folds", std::to_string(options.folds)},
                             {"repeats", std::to_string(options.repeats)}};
  if (!std::ranges::includes(trials[0].identity, grouping)) return candidates;

  Candidates of_groups(wanted.size());
  for (std::size_t index = candidates.size(); index-- > 0;)
    of_groups[list.groups[index]] = std::move(candidates[index]);
  const Matches matches = best_matches(stored, wanted);
  Candidates ordered(stored.size());
  for (std::size_t group = 0; group < stored.size(); ++group) {
    if (matches[group]) ordered[group] = std::move(of_groups[*matches[group]]);
  }
  // One that takes the place of a stored setting is refused later, with how the two differ.
  auto gap = ordered.begin();
  for (std::unique_ptr<Candidate>& unmatched : of_groups) {
    if (!unmatched) continue;
    gap = std::find(gap, ordered.end(), nullptr);
    if (gap == ordered.end()) gap = ordered.emplace(gap);
    *gap = std::move(unmatched);
  }
  const std::size_t lost = std::find(gap, ordered.end(), nullptr) - ordered.begin();
  if (lost < wanted.size())
    at_place(folder.path().string(), [&] { refuse_lost(stored, lost, lost * group_size); });
  ordered.resize(wanted.size());
  return ordered;
}

}  // namespace covey
