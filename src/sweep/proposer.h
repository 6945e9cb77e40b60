#pragma once

#include <functional>
#include <span>
#include <vector>

#include "covey/search.h"
#include "sweep/observation.h"
#include "sweep/trial_list.h"

namespace covey {

/// Gives a sweep its candidates: all at once, or with `Sampler::tpe` one round after another.
class Proposer {
 public:
  /// The candidates of one draw: one, or one for each combination of a grid.
  using CandidatesOf = std::function<Candidates(const Settings& draw)>;

  explicit Proposer(Candidates all) : first_(std::move(all)), most_(first_.size()) {}

  /// With `Sampler::tpe`, for `most` candidates in all.
  Proposer(Search::Space space, const SearchOptions& options, std::size_t most,
           CandidatesOf candidates_of);

  /// None once the search is over. `observations` has one for each candidate so far.
  Candidates next_round(std::span<const Observation> observations);

  /// How many candidates may still come.
  std::size_t remaining() const { return most_ - given_; }

  /// What decides the proposals, beside the observations. Empty if there is only one round.
  Identity identity() const;

 private:
  Candidates first_;
  std::size_t most_;
  std::size_t given_ = 0;
  Search::Space space_;
  SearchOptions options_;
  CandidatesOf candidates_of_;
  std::vector<Settings> draws_;
  /// For each draw, how many candidates it has.
  std::vector<std::size_t> counts_;
};

}  // namespace covey
