#pragma once

// Which ranks train which of a round's trials. All ranks work that out alike.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace covey {

/// A trial by its place among those that are dealt, and the ranks from `first` on that train it.
struct Dealt {
  std::size_t place;
  int first;
  int size;
};

/// Those that `rank` takes part in, with the teams' first, given each trial's number of shards. As
/// many ranks as the most shards make a team, and teams and then ranks take trials in turn.
inline std::vector<Dealt> deal(std::span<const std::int64_t> shards, int rank, int ranks) {
  int team = 1;
  for (const std::int64_t own : shards)
    team = static_cast<int>(std::clamp<std::int64_t>(own, team, ranks));
  // Ranks that are left over would be a slower team, which the others would wait for.
  const int teams = ranks / team;
  std::vector<Dealt> together;
  std::vector<Dealt> alone;
  int next_team = 0;
  int next_rank = 0;
  for (std::size_t place = 0; place < shards.size(); ++place) {
    const int size = static_cast<int>(std::min<std::int64_t>(shards[place], team));
    const int first = size > 1 ? next_team++ % teams * team : next_rank++ % ranks;
    if (rank >= first && rank < first + size)
      (size > 1 ? together : alone).push_back({place, first, size});
  }
  together.insert(together.end(), alone.begin(), alone.end());
  return together;
}

}  // namespace covey
