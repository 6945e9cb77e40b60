// Halving, patience, callbacks and limits.

#include <algorithm>
#include <cmath>
#include <set>

#include "support/samples.h"

namespace covey::test {
namespace {

/// A trial of one step an epoch whose "score" is `scores[epoch - 1]`, and whose output is its
/// epoch.
Trial scripted(const Numbers& scores) {
  return {
      .optimizer = nn::Sgd{1},
      .epochs = std::ssize(scores),
      .objective = [scores](const Scope& scope, const NamedValues& inputs) {
        const Value steps = scope.variable("steps", {}, nn::zeros());
        const Value score = gather(scope.graph().constant(floats({std::ssize(scores)}, scores)),
                                   cast(steps, DType::i32), 0);
        return Objective{
            {{"epoch", inputs.at("x") + steps}},
            -steps,
            {{"score", nn::weighted_mean(score, scope.graph().constant(1), nn::Goal::maximize)}}};
      }};
}

data::Source one_zero() { return data::from_arrays({{"x", floats({1}, {0})}}); }

double epoch_of(const TrialResult& result) {
  return result.model().predict(floats({1}, {0})).item();
}

std::string fates(const Results& results) {
  std::string text;
  for (const TrialResult& result : results)
    text += to_string(result.status).front() + std::to_string(result.history.size()) + " ";
  return text;
}

std::vector<Trial> six_rivals() {
  return {scripted({1, 9, 9, 9, 9}), scripted({5, 3, 3, 3, 3}), scripted({4, 6, 7, 5, 8}),
          scripted({2, 9, 9, 9, 9}), scripted({4, 4, 9, 9, 9}), scripted({4, 9, 9, 9, 9})};
}

TEST(Halving, KeepsTheBestByTheirBestScoreSoFarAndOfEqualOnesTheFirst) {
  const Results results = fit(six_rivals(), one_zero(), {.metric = "score", .halving = Halving{2}});
  EXPECT_EQ(fates(results), "p1 p4 d5 p1 p2 p1 ");
  EXPECT_EQ(results.best().index, 2U);
  EXPECT_EQ(epoch_of(results[1]), 1);
  EXPECT_EQ(results.ranking(), (std::vector<std::size_t>{2, 1, 4, 5, 3, 0}));
}

TEST(Halving, FollowsTheGoalAndItsFirstRung) {
  const Results results =
      fit(six_rivals(), one_zero(),
          {.metric = "score", .goal = nn::Goal::minimize, .halving = Halving{3, 2}});
  EXPECT_EQ(fates(results), "d5 p2 p2 d5 p2 p2 ");
  EXPECT_EQ(results.best().metrics.at("train_score"), 1);
}

TEST(Halving, ShortAndFailedTrialsAreNotPrunedAndAPrunedOneCanStillWin) {
  const auto fail_late = [](TrialControl& trial) {
    if (trial.epoch == 3) throw Error("late");
  };
  const Results results = fit({scripted({1}), scripted({9, 9, 9}), scripted({2, 2, 2})}, one_zero(),
                              {.metric = "score", .halving = Halving{3}, .on_step = fail_late});
  EXPECT_EQ(fates(results), "d1 f2 p1 ");
  EXPECT_EQ(fit({scripted({9, 9, 9}), scripted({2, 2, 2})}, one_zero(),
                {.metric = "score", .halving = Halving{3}, .on_step = fail_late})
                .best()
                .index,
            1U);
}

TEST(Halving, GivesPlacesOnlyToTrialsThatCanGoOnAndOfEqualOnesToTheLongest) {
  const Results results = fit({scripted({5}), scripted({1, 2}), scripted({1, 2, 9})}, one_zero(),
                              {.metric = "score", .halving = Halving{2}});
  EXPECT_EQ(fates(results), "d1 p1 d3 ");
}

TEST(TimeLimit, FindsAllFoldsOfASettingStarted) {
  std::stop_source stop;
  std::set<std::size_t> started;
  const auto on_result = [&](const TrialResult& result) {
    started.insert(result.index);
    if (started.size() == 12) stop.request_stop();
  };
  fit(std::vector<Trial>(4, {.model = small_model, .epochs = 10'000'000}), banded(30),
      {.folds = 3,
       .workers = 1,
       .time_limit = 60,
       .stop = stop.get_token(),
       .on_result = on_result});
  EXPECT_EQ(started.size(), 12U);
}

TEST(Halving, ChangesNoBitWithWorkersWavesOrAFolder) {
  std::vector<Trial> trials;
  for (const std::int64_t size : {7, 64, 16, 33}) {
    trials.push_back({.model = convolutional_model,
                      .batch_size = size,
                      .epochs = 4,
                      .schedule = nn::CosineSchedule{}});
  }
  const data::Source source = banded(150, 12);
  const Folder folder;
  FitOptions options{.validation = 0.2, .metric = "loss", .halving = Halving{2}, .repeats = 2};
  const Results usual = fit(trials, source, options);
  Trial alone = trials[usual.best().index / 2];
  alone.seed = usual.best().repeat.value_or(-1);
  EXPECT_TRUE(same_bits(usual.best().model().weights(),
                        fit({alone}, source, {0.2, "loss"})[0].model().weights()));
  options.workers = 3;
  for (options.memory_limit = 1000; true; options.memory_limit *= 2) {
    try {
      if (std::ranges::count(fit(trials, source, options), Status::failed, &TrialResult::status) ==
          0)
        break;
    } catch (const MemoryLimitError&) {
      continue;
    }
  }
  for (const std::filesystem::path& out : {std::filesystem::path(), folder / "run"}) {
    options.out = out;
    const Results tight = fit(trials, source, options);
    EXPECT_EQ(fates(tight), fates(usual));
    for (const TrialResult& result : tight)
      EXPECT_TRUE(same_bits(result.model().weights(), usual[result.index].model().weights()));
  }
}

TEST(Patience, EndsATrialThatManyEpochsAfterItsBest) {
  // With equal scores the loss decides, which here always falls.
  Trial trial = scripted({1, 3, 2, 4, 2, 1, 9});
  trial.patience = 2;
  const Results results = fit({trial}, one_zero(), {.metric = "score"});
  EXPECT_EQ(fates(results), "d6 ");
  EXPECT_EQ(epoch_of(results[0]), 4);
}

TEST(Callbacks, SeeEachStepAndChangeTheRateFromTheNext) {
  Numbers losses;
  const auto on_step = [&](TrialControl& trial) {
    losses.push_back(trial.metrics.at("train_loss"));
    EXPECT_EQ(trial.steps, std::ssize(losses));
    trial.learning_rate *= 2;
  };
  fit({scripted(Numbers(8))}, one_zero(),
      {.on_step = on_step, .on_epoch = [](TrialControl& trial) { trial.stop = trial.epoch == 4; }});
  EXPECT_EQ(losses, (Numbers{0, -1, -3, -7}));
}

TEST(Callbacks, AStopWithinAnEpochSkipsToItsValidation) {
  // The epoch is longer than the feed's window, and the other trial needs all of it.
  const data::Source source = banded(4000, 64);
  const Trial trial{.model = small_model, .batch_size = 50};
  const FitOptions options{.validation = 0.1, .on_step = [](TrialControl& control) {
                             control.stop = control.index == 0 && control.steps == 3;
                           }};
  const Results both = fit({trial, trial}, source, options);
  EXPECT_EQ(both[0].history.at(0).steps, 3);
  EXPECT_EQ(both[1].history.at(0).steps, 72);
  EXPECT_EQ(fit({trial}, source, options)[0].metrics, both[0].metrics);
  EXPECT_NEAR(both[0].model().evaluate(data::split(source, 0.1).validation).at("loss"),
              both[0].metrics.at("validation_loss"), 1e-5);
}

TEST(Callbacks, ABadRateFailsItsTrialAndJobsHaveThemToo) {
  const auto spoil = [](TrialControl& trial) { trial.learning_rate = std::nan(""); };
  const Job job = start(Pool({1}), scripted({1, 2}), one_zero(), {.on_epoch = spoil});
  EXPECT_TRUE(contains(job.wait().error, "the learning_rate that a callback sets"));
}

TEST(TimeLimit, LeavesTrialsUnfinishedAndTheBestSoFarWins) {
  const Folder folder;
  std::vector<Trial> trials = {{.model = small_model, .optimizer = nn::Adam{0}},
                               {.model = small_model, .optimizer = nn::Adam{0.01}}};
  FitOptions options{.metric = "loss", .test = banded(30), .out = folder / "run", .resume = true};
  fit(trials, banded(600), options);
  for (Trial& trial : trials) trial.epochs = 10'000'000;
  options.time_limit = 0.05;
  const Results results = fit(trials, banded(600), options);
  EXPECT_TRUE(results.timed_out());
  EXPECT_EQ(results.best().index, 1U);
  EXPECT_EQ(results.best().status, Status::unfinished);
  EXPECT_EQ(results.test().at("test_loss"), load(folder / "run").evaluate(banded(30)).at("loss"));
}

TEST(Limits, AThousandTrialsWork) {
  std::vector<Trial> trials;
  trials.reserve(1000);
  for (int trial = 0; trial < 1000; ++trial)
    trials.push_back(scripted({(trial * 7 % 1000) + 0., 0}));
  const Results results = fit(trials, one_zero(), {.metric = "score", .halving = Halving{10}});
  EXPECT_EQ(std::ranges::count(results, Status::done, &TrialResult::status), 100);
  EXPECT_EQ(results.best().metrics.at("train_score"), 999);
}

}  // namespace
}  // namespace covey::test
