#include "config/strategy.h"

#include <algorithm>

#include "config/option_reader.h"
#include "train/named_metrics.h"
#include "train/trial_graph.h"

namespace covey::config {
namespace {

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
  for (const char* read_elsewhere : {"grid", "random", "portfolio"}) sweep.optional(read_elsewhere);
  Strategy strategy;
  read_options(sweep, strategy.options);
  if (const std::string& metric = strategy.options.metric; !metric.empty()) {
    at_place(sweep.optional("metric")->origin,
             [&] { require_metric_name(Ranking::parse(metric, true).metric); });
  }
  if (const Item* seed = find(root, "seed"))
    strategy.search.seed = Section(root, "at the top level").integer_of(*seed, "seed", kFinite);
  const bool has_round_size = sweep.optional("round_size") != nullptr;
  read_options(sweep, strategy.search);
  const bool is_limited = sweep.optional("trials") != nullptr;
  const auto most =
      static_cast<std::size_t>(sweep.integer("trials", kMostTrials, {1, kMostTrials}));
  sweep.finish();

  if (!space.random().empty() && !is_limited) {
    fail<ArgumentError>("{}: [sweep.random] needs sweep.trials, the number of settings to try",
                        space.random().front().item.origin);
  }
  if (strategy.search.sampler == Sampler::tpe && space.random().empty()) {
    fail<ArgumentError>(R"({}: sweep.sampler = "tpe" needs keys in [sweep.random] to choose)",
                        find(table, "sampler")->origin);
  }
  if (strategy.search.sampler == Sampler::random && has_round_size)
    strategy.notes.emplace_back(R"(sweep.round_size has no effect without sweep.sampler = "tpe")");
  if (strategy.options.repeats > 1) refuse_swept_seed(space);
  strategy.settings = space.settings(most, strategy.search.seed);
  const std::size_t count = strategy.settings.size();
  if (count * group_size_of(strategy.options) > kMostTrials) {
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
