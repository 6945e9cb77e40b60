#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/integers.h"

namespace covey {

/// A batch's rows as shards, and which rank computes which. Both lists end with the total.
struct ShardCut {
  /// By shard.
  std::vector<std::int64_t> first_rows = {0};
  /// By rank.
  std::vector<std::int64_t> first_shards = {0};

  /// The shards depend on `rows` and `shards` alone. None is empty, so there may be fewer.
  static ShardCut even(std::int64_t rows, std::int64_t shards, std::int64_t ranks) {
    ShardCut cut;
    shards = std::min(shards, rows);
    for (std::int64_t shard = 1; shard <= shards; ++shard)
      cut.first_rows.push_back(shard * rows / shards);
    for (std::int64_t rank = 1; rank <= ranks; ++rank)
      cut.first_shards.push_back(divide_up(rank * shards, ranks));
    return cut;
  }

  /// A shard for each rank that has any rows.
  static ShardCut as_given(std::span<const std::int64_t> rows_of_ranks) {
    ShardCut cut;
    for (const std::int64_t rows : rows_of_ranks) {
      if (rows > 0) cut.first_rows.push_back(cut.first_rows.back() + rows);
      cut.first_shards.push_back(cut.shards());
    }
    return cut;
  }

  std::int64_t shards() const { return std::ssize(first_rows) - 1; }
  std::int64_t rows_in(std::int64_t shard) const {
    return first_rows[shard + 1] - first_rows[shard];
  }
  std::int64_t first_row_of(int rank) const { return first_rows[first_shards[rank]]; }
  std::int64_t rows_of(int rank) const { return first_row_of(rank + 1) - first_row_of(rank); }
};

}  // namespace covey
