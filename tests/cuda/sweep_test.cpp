#include <atomic>
#include <cmath>

#include "cuda/card.h"

namespace covey::test {
namespace {

/// Trials with one program.
std::vector<Trial> stackable(int count, std::int64_t epochs = 2) {
  std::vector<Trial> trials;
  trials.reserve(count);
  for (int i = 0; i < count; ++i) {
    trials.push_back({.model = small_model,
                      .optimizer = nn::Adam{0.001 * (i + 1)},
                      .batch_size = 8,
                      .epochs = epochs,
                      .seed = i});
  }
  return trials;
}

/// With a short last batch in training, and whole ones in validation.
Results fit_on(const Device& device, const std::vector<Trial>& trials, FitOptions options = {}) {
  options.device = device;
  options.validation = banded(16);
  return fit(trials, banded(83), options);
}

void expect_same(const TrialResult& found, const TrialResult& expected) {
  EXPECT_EQ(found.status, expected.status) << found.error;
  EXPECT_EQ(found.history.back().metrics, expected.history.back().metrics);
  EXPECT_TRUE(same_bits(found.model().weights(), expected.model().weights()));
}

void expect_like_the_cpu(const std::vector<Trial>& trials, const FitOptions& options) {
  const Results expected = fit_on(Device::cpu(), trials, options);
  const Results found = fit_on(card(), trials, options);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    SCOPED_TRACE(i);
    ASSERT_EQ(found[i].status, expected[i].status) << found[i].error;
    EXPECT_EQ(found[i].error, expected[i].error);
    ASSERT_EQ(found[i].history.size(), expected[i].history.size());
    if (found[i].status == Status::failed) continue;
    EXPECT_EQ(found[i].history.back().steps, expected[i].history.back().steps);
    EXPECT_TRUE(all_close(found[i].model().weights(), expected[i].model().weights(), 1e-4));
  }
}

TEST(CudaSweep, ATrialHasTheSameBitsAloneInAStackAndAsAJob) {
  std::vector<Trial> trials = stackable(5);
  trials[1].batch_size = trials[3].batch_size = 16;
  const Results together = fit_on(card(), trials, {.workers = 3});
  for (std::size_t i = 0; i < trials.size(); ++i)
    expect_same(together[i], fit_on(card(), {trials[i]}, {.workers = 1})[0]);
  const Job job =
      start(Pool({2}), trials[4], banded(83), {.validation = banded(16), .device = card()});
  EXPECT_EQ(job.snapshot().weights().size(), 4U);
  expect_same(job.wait(), together[4]);
}

TEST(CudaSweep, TheLargerTilesOfManyTrialsChangeNoBit) {
  std::vector<Trial> trials = stackable(8, 1);
  for (Trial& trial : trials) {
    trial.batch_size = 40;
    trial.model = [](const Scope& scope, const Value& x) {
      return nn::dense(scope / "out", nn::dense(scope / "wide", flatten(x), {.units = 420}),
                       {.units = 3});
    };
  }
  expect_same(fit_on(card(), trials)[5], fit_on(card(), {trials[5]})[0]);
}

TEST(CudaSweep, TrialsThatResumeFromDifferentStepsEndWithTheSameBits) {
  const Folder folder;
  const std::vector<Trial> trials = stackable(4, 3);
  for (const auto& [count, steps] : {std::pair(2, 14), {3, 3}}) {
    std::stop_source stop;
    const auto stop_there = [&, last = steps](const TrialControl& trial) {
      if (trial.steps == last) stop.request_stop();
    };
    const Results stopped = fit_on(
        card(), {trials.begin(), trials.begin() + count},
        {.on_step = stop_there, .out = folder / "run", .resume = true, .stop = stop.get_token()});
    EXPECT_EQ(stopped[count - 1].status, Status::unfinished);
  }
  const Results resumed = fit_on(card(), trials, {.out = folder / "run", .resume = true});
  const Results straight = fit_on(card(), trials);
  for (std::size_t i = 0; i < trials.size(); ++i) expect_same(resumed[i], straight[i]);
}

/// What 192 more steps add.
emulator::Counters cost_of_more_steps(int trials) {
  const auto cost = [&](std::int64_t steps) {
    const emulator::Counters before = counters();
    fit(stackable(trials, 1), banded(8 * steps), {.workers = 1, .device = card()});
    const emulator::Counters after = counters();
    return std::array{after.kernels - before.kernels, after.launches - before.launches,
                      after.copies - before.copies, after.waits - before.waits};
  };
  const auto few = cost(64);
  const auto many = cost(256);
  return {many[0] - few[0], many[1] - few[1], many[2] - few[2], many[3] - few[3]};
}

TEST(CudaSweep, LaunchesAndCopiesForAStepDoNotGrowFrom2TrialsTo64) {
  SKIP_ON_A_REAL_CARD();
  const emulator::Counters two = cost_of_more_steps(2);
  const emulator::Counters many = cost_of_more_steps(64);
  EXPECT_GT(two.kernels, 0);
  EXPECT_LE(two.kernels, 192 * 5);  // Small commands are chained.
  EXPECT_EQ(many.kernels, two.kernels);
  EXPECT_EQ(many.launches, two.launches);
  EXPECT_EQ(many.copies, two.copies);
  EXPECT_EQ(many.waits, two.waits);
  // A graph, a copy each way and a wait for every 32 steps or more.
  EXPECT_LE(many.launches, 6);
  EXPECT_LE(many.copies, 12);
  EXPECT_LE(many.waits, 6);
}

TEST(CudaSweep, TrialsWithOtherProgramsRunBesideEachOther) {
  SKIP_ON_A_REAL_CARD();
  std::vector<Trial> trials = stackable(4);
  trials[1].batch_size = trials[3].batch_size = 16;
  fit_on(card(), trials, {.workers = 1});
  EXPECT_GE(counters().most_busy_streams, 2);
}

TEST(CudaSweep, HalvingAndPatienceDecideAsOnTheCpu) {
  std::vector<Trial> trials = stackable(5, 4);
  trials[4].optimizer = nn::Adam{0};
  trials[4].patience = 1;
  expect_like_the_cpu(trials, {.metric = "loss", .halving = Halving{2, 2}});
  expect_like_the_cpu(trials, {.metric = "loss"});
}

TEST(CudaSweep, CallbacksActAtTheirVeryStep) {
  const auto on_step = [](TrialControl& trial) {
    if (trial.index == 0 && trial.steps == 3) trial.learning_rate = 0.02;
    trial.stop = trial.index == 1 && trial.steps == 15;
    if (trial.index == 2 && trial.steps == 13) throw std::runtime_error("enough");
  };
  expect_like_the_cpu(stackable(4),
                      {.metric = "loss", .on_step = on_step, .on_epoch = [](TrialControl& trial) {
                         trial.learning_rate /= 2;
                       }});
}

TEST(CudaSweep, DivergenceEndsOneTrialOfAStackAtItsStep) {
  std::vector<Trial> trials = stackable(3);
  trials[1].optimizer = nn::Adam{1e30};
  const Results results = fit_on(card(), trials);
  EXPECT_TRUE(contains(results[1].error, "at step 2, in epoch 1"));
  EXPECT_EQ(results[1].error, fit_on(Device::cpu(), trials)[1].error);
  expect_same(results[2], fit_on(card(), {trials[2]})[0]);
}

TEST(CudaSweep, ATrialTakesNoStepAfterTheOneWhereItDiverged) {
  const Graph graph;
  const Session session(graph, {.device = card()});
  Trial trial = stackable(1)[0];
  trial.optimizer = nn::Adam{1e30};
  const Results results = fit({trial}, banded(83), {.session_creator = reuse_session(session)});
  EXPECT_TRUE(contains(results[0].error, "at step 2,"));
  EXPECT_EQ(session.weights().at("optimizer_0/step").item(), 2);
}

TEST(CudaSweep, ABadIdEndsOnlyTheTrialThatItIsBadForAndNamesItsRowAndStep) {
  const auto shifting = [](int shift) {
    const auto objective = [=](const Scope& scope, const NamedValues& inputs) {
      const Value rows = nn::embedding(scope / "embed", inputs.at("ids") + shift, {6, 2});
      return Objective{{{"rows", rows}}, mean(rows * rows)};
    };
    return Trial{.batch_size = 4, .objective = objective};
  };
  Tensor ids(DType::i32, {40});
  ids.mutable_values<std::int32_t>()[22] = 5;
  const data::Source source = data::from_arrays({{"ids", ids}});
  const FitOptions options{.shuffle = false, .device = card()};
  const Results results = fit({shifting(1), shifting(0)}, source, options);
  EXPECT_TRUE(contains(
      results[0].error,
      "element 2 of the indices is 6, but must be at least 0 and below 6 (at step 6, in epoch 1)"));
  expect_same(results[1], fit({shifting(0)}, source, options)[0]);
}

TEST(CudaSweep, CustomOpsRunOnTheHostAndFailAlone) {
  std::vector<Trial> trials = stackable(3, 1);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto forward = [=](const std::vector<Tensor>& inputs) {
      if (i == 1 && inputs[0].shape()[0] == 3) throw std::runtime_error("too short");
      return inputs[0];
    };
    const CustomOp same({"same", forward, [](const auto&, const Tensor&, const Tensor& gradient) {
                           return std::vector{gradient};
                         }});
    trials[i].model = [=](const Scope& scope, const Value& x) {
      return same(small_model(scope, x));
    };
  }
  expect_like_the_cpu(trials, {});
}

TEST(CudaSweep, TrialsThatDoNotFitTakeTurnsAndGiveAllMemoryBack) {
  SKIP_ON_A_REAL_CARD();
  const std::vector<Trial> trials = stackable(24);
  const emulator::Counters before = counters();
  {
    const Results together = fit_on(card(), trials);
    const std::int64_t limit = counters().most_bytes / 3;
    const Results in_turn = fit_on(card(), trials, {.memory_limit = limit});
    const emulator::Counters after = counters();
    EXPECT_LE(after.most_bytes, limit);
    EXPECT_EQ(after.bytes, 0);
    for (std::size_t i = 0; i < trials.size(); ++i) expect_same(in_turn[i], together[i]);
  }
  EXPECT_EQ(counters().objects, before.objects);
}

TEST(CudaSweep, ACreatorCannotQuietlyPutItOnTheCpu) {
  const SessionCreator forgetful(
      [](const Graph& graph, const SessionOptions&) { return Session(graph); });
  EXPECT_TRUE(contains(fit_on(card(), stackable(1), {.session_creator = forgetful})[0].error,
                       "the device is cuda:0, but the session creator gave a session on cpu"));
  const Results placed =
      fit(stackable(2), banded(83),
          {.validation = banded(16), .session_creator = new_session({.device = card()})});
  expect_same(placed[1], fit_on(card(), stackable(2))[1]);
}

}  // namespace
}  // namespace covey::test
