#include "sweep/config/strategy.h"

#include <algorithm>

#include "sweep/config/quantities.h"
#include "sweep/limits.h"

namespace covey::config {
namespace {

constexpr Bounds kTrials{1, kMostTrials};

std::optional<Halving> read_halving(Section& sweep) {
  Item* item = sweep.optional("halving");
  if (item == nullptr) return std::nullopt;
  if (const auto* is_on = item->as<bool>()) return *is_on ? std::optional(Halving()) : std::nullopt;
  if (item->as<Table>() == nullptr)
    sweep.refuse(*item, "halving", "true, or such as { factor = 3, min_epochs = 1 }");
  Section section(*item, "in sweep.halving");
  const Halving halving{section.integer("factor", Halving().factor, {2, kCount.high}),
                        section.integer("min_epochs", Halving().min_epochs, kCount)};
  section.finish();
  return halving;
}

FitOptions read_options(Section& sweep) {
  FitOptions options{.halving = read_halving(sweep),
                     .repeats = sweep.integer("repeats", 1, kTrials),
                     .memory_limit = read_bytes(sweep, "memory_limit"),
                     .time_limit = read_seconds(sweep, "time_limit")};
  if (const Item* share = sweep.optional("memory_share"))
    options.memory_share = sweep.number_of(*share, "memory_share", {0, 1, false});
  if (const Item* folds = sweep.optional("folds"))
    options.folds = sweep.integer_of(*folds, "folds", {2, kMostTrials});
  if (const double seconds = read_seconds(sweep, "checkpoint_interval"); seconds > 0)
    options.checkpoint_interval = seconds;
  return options;
}

void refuse_swept_seed(const Space& space) {
  for (const Table* keys : {&space.grid(), &space.random()}) {
    if (const auto seed = std::ranges::find(*keys, "seed", &Entry::key); seed != keys->end()) {
      fail<ArgumentError>("{}: sweep.repeats counts the seed up, so it cannot be swept too",
                          seed->item.origin);
    }
  }
}

}  // namespace

Strategy take_strategy(Item& root, const Space& space) {
  if (find(root, "sweep") == nullptr) put(root, "sweep", {Table(), root.origin});
  Item& table = *find(root, "sweep");
  Section sweep(table, "in [sweep]");
  for (const char* read_elsewhere : {"grid", "random", "metric", "goal"})
    sweep.optional(read_elsewhere);
  Strategy strategy{.options = read_options(sweep)};
  const Item* top_seed = find(root, "seed");
  const std::int64_t seed = sweep.integer(
      "seed",
      top_seed != nullptr ? Section(root, "at the top level").integer_of(*top_seed, "seed", kFinite)
                          : 0,
      kFinite);
  const bool is_limited = sweep.optional("trials") != nullptr;
  const auto most = static_cast<std::size_t>(sweep.integer("trials", kMostTrials, kTrials));
  sweep.finish();

  if (!space.random().empty() && !is_limited) {
    fail<ArgumentError>("{}: [sweep.random] needs sweep.trials, the number of settings to try",
                        space.random().front().item.origin);
  }
  if (strategy.options.repeats > 1) refuse_swept_seed(space);
  strategy.settings = space.settings(most, seed);
  const std::size_t count = strategy.settings.size();
  if (count * strategy.options.repeats * std::max<std::int64_t>(strategy.options.folds, 1) >
      kMostTrials) {
    fail<ArgumentError>("{}: with its repeats and folds, the sweep is over the limit of {} trials",
                        table.origin, with_commas(kMostTrials));
  }
  if (count < space.grid_size()) {
    strategy.notes.push_back(fmt::format("sweep.trials leaves out the last {} of the grid's {}",
                                         space.grid_size() - count, space.grid_size()));
  } else if (count < most && !space.random().empty()) {
    strategy.notes.push_back(fmt::format(
        "the search has only {}", count_of(static_cast<std::int64_t>(count), "different setting")));
  }
  std::erase_if(*table.as<Table>(),
                [](const Entry& entry) { return entry.key != "metric" && entry.key != "goal"; });
  return strategy;
}

}  // namespace covey::config
