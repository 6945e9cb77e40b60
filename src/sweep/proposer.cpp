#include "sweep/proposer.h"

#include <algorithm>

#include "sweep/tpe.h"

namespace covey {

Proposer::Proposer(Search::Space space, const SearchOptions& options, std::size_t most,
                   CandidatesOf candidates_of)
    : most_(most),
      space_(std::move(space)),
      options_(options),
      candidates_of_(std::move(candidates_of)) {}

Candidates Proposer::next_round(std::span<const Observation> observations) {
  if (!candidates_of_ || remaining() == 0) {
    given_ = most_;
    return std::exchange(first_, {});
  }
  std::vector<Observation> of_draws;
  for (const std::size_t count : counts_) {
    of_draws.push_back(std::ranges::min(observations.first(count), &Observation::beats));
    observations = observations.subspan(count);
  }
  const auto wanted = std::min(options_.round_size, static_cast<std::int64_t>(remaining()));
  const std::vector<Settings> draws =
      search::propose(space_, draws_, of_draws, wanted, options_.seed);
  Candidates round;
  for (const Settings& draw : draws) {
    if (remaining() == 0) break;
    Candidates own = candidates_of_(draw);
    own.resize(std::min(own.size(), remaining()));
    given_ += own.size();
    draws_.push_back(draw);
    counts_.push_back(own.size());
    std::ranges::move(own, std::back_inserter(round));
  }
  if (std::ssize(draws) < wanted) most_ = given_;
  return round;
}

Identity Proposer::identity() const {
  return candidates_of_ ? identity_of(space_, options_) : Identity();
}

}  // namespace covey
