#include "sweep/tpe.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "covey/fit.h"
#include "support/expect.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Observe = std::function<Observation(const Settings&)>;

/// In rounds of eight.
std::vector<Settings> searched(const Search::Space& space, const Observe& observe, int rounds,
                               std::int64_t seed = 0) {
  std::vector<Settings> tried;
  std::vector<Observation> observations;
  for (int round = 0; round < rounds; ++round) {
    for (const Settings& each : search::propose(space, tried, observations, 8, seed)) {
      tried.push_back(each);
      observations.push_back(observe(each));
    }
  }
  return tried;
}

TEST(Tpe, GathersAboutTheBestValueOfEachKindOfKey) {
  const Search::Space space = {{"flat", search::Uniform{-5, 5}},
                               {"rate", search::LogUniform{1e-8, 1}},
                               {"size", search::Integer{-50, 49}},
                               {"kind", search::Choice{"a", "b", "c", "d", "e"}}};
  // Each is below 1 for a fifth of the random draws.
  const auto misses = [](const Settings& each) {
    return std::array{
        std::abs(std::get<double>(each.at("flat")) - 2),
        std::abs(std::log10(std::get<double>(each.at("rate"))) + 6) / 0.8,
        std::abs(static_cast<double>(std::get<std::int64_t>(each.at("size"))) + 20) / 10,
        each.at("kind") == Setting("d") ? 0.0 : 2.0};
  };
  const auto observe = [&](const Settings& each) {
    const auto [a, b, c, d] = misses(each);
    return Observation{Observation::kDone, a + b + c + d};
  };
  std::array<int, 4> hits = {};
  for (std::int64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Settings> all = searched(space, observe, 10, seed);
    for (const Settings& each : std::span(all).last(20)) {
      for (std::size_t key = 0; key < hits.size(); ++key)
        hits[key] += misses(each)[key] < 1 ? 1 : 0;
    }
  }
  for (const int count : hits) EXPECT_GT(count, 100);
}

TEST(Tpe, LeavesSettingsThatFailOrArePrunedWhateverTheyScore) {
  for (const std::int64_t reached : {Observation::kFailed, std::int64_t{3}}) {
    const auto is_poor = [](const Settings& each) { return std::get<double>(each.at("x")) > 0.5; };
    const auto observe = [&](const Settings& each) {
      return is_poor(each)
                 ? Observation{reached, -9}
                 : Observation{Observation::kDone, std::abs(std::get<double>(each.at("x")) - 0.2)};
    };
    const std::vector<Settings> all = searched({{"x", search::Uniform()}}, observe, 8);
    EXPECT_LT(std::ranges::count_if(std::span(all).last(32), is_poor), 8);
  }
}

TEST(Tpe, GoesOnWithRandomDrawsWhileAllFail) {
  const Search::Space space = {{"x", search::Uniform()}};
  EXPECT_EQ(searched(
                space, [](const Settings&) { return Observation(); }, 3, 5),
            search::random(space, 24, 5));
}

TEST(Tpe, UsesUpASmallSpaceAndStaysWithinExtremeOnes) {
  const auto tie = [](const Settings&) { return Observation{Observation::kDone, 1}; };
  const auto all = searched({{"a", search::Integer{1, 10}},
                             {"b", search::Choice{true, false, true}},
                             {"c", search::Uniform{2, 2}}},
                            tie, 5);
  EXPECT_EQ(all.size(), 20U);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 20U);

  using Limits = std::numeric_limits<std::int64_t>;
  const auto wide = searched(
      {{"a", search::Integer{Limits::min(), Limits::max()}}, {"b", search::Uniform{-1e308, 1e308}}},
      tie, 4);
  EXPECT_EQ(wide.size(), 32U);
  for (const Settings& each : wide) EXPECT_LE(std::abs(std::get<double>(each.at("b"))), 1e308);
}

TEST(Tpe, FitGivesTheSameTrialsAndWinnerOnAnyNumberOfWorkers) {
  const auto trial_of = [](const Settings& settings) {
    const double rate = std::get<double>(settings.at("rate"));
    return Trial{.model = small_model, .optimizer = nn::Adam{.learning_rate = rate}, .epochs = 2};
  };
  const Search::Space space = {{"rate", search::LogUniform{1e-6, 0.1}}};
  const auto run = [&](int workers) {
    return fit({space, trial_of, 14, {.sampler = Sampler::tpe, .round_size = 4}}, banded(90),
               {.validation = 0.3, .metric = "loss", .workers = workers, .refit = true});
  };
  const Results one = run(1);
  const Results three = run(3);
  const std::vector<Settings> draws = search::random(space, 14);
  ASSERT_EQ(one.size(), 14U);
  for (std::size_t index = 0; index < one.size(); ++index) {
    EXPECT_EQ(one[index].settings, three[index].settings);
    EXPECT_EQ(one[index].settings == draws[index], index < 8);
  }
  EXPECT_EQ(one.model().to_bytes(), three.model().to_bytes());
  EXPECT_NE(one.model().to_bytes(), one.best().model().to_bytes());
}

}  // namespace
}  // namespace covey::test
