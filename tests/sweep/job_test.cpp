#include <mutex>

#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

constexpr std::int64_t kEndless = 10'000'000;

Trial learner(std::int64_t epochs, std::int64_t seed = 0) {
  return {
      .model = convolutional_model, .optimizer = nn::Adam{0.01}, .epochs = epochs, .seed = seed};
}

TEST(Job, StartedAtAnyTimeOnItsOwnDataGetsTheBitsOfFit) {
  const Pool pool({.workers = 2});
  const Job busy = start(pool, learner(kEndless), banded(64));
  on_threads(4, [&](int i) {
    const data::Source own = banded(50 + 10 * i);
    const Job job = start(pool, learner(3, i), own, {.validation = 0.2, .data_seed = i});
    job.snapshot();
    const TrialResult result = job.wait();
    const Results alone =
        fit({learner(3, i)}, own, {.validation = 0.2, .data_seed = i, .workers = 1});
    EXPECT_TRUE(same_bits(result.model().weights(), alone[0].model().weights()));
    EXPECT_EQ(result.metrics, alone[0].metrics);
    EXPECT_EQ(job.result().history.size(), 3U);
    EXPECT_EQ(job.progress().samples, job.progress().total_samples);
    EXPECT_TRUE(job.has_ended() && same_bits(job.snapshot().weights(), result.model().weights()));
  });
  EXPECT_FALSE(busy.has_ended());
}

TEST(Job, AllMakeProgressOnFewerWorkersThanJobs) {
  const Pool pool({.workers = 1});
  std::vector<Job> jobs;
  for (int i = 0; i < 4; ++i) jobs.push_back(start(pool, learner(kEndless), banded(64)));
  for (int round = 0; round < 3; ++round) {
    for (const Job& job : jobs) {
      const std::int64_t before = job.progress().samples;
      EXPECT_TRUE(eventually([&] { return job.progress().samples > before; }));
    }
  }
}

TEST(Job, CanBeAwaitedForATimeCancelledAndAskedForSnapshots) {
  const Job job = start(Pool(), learner(kEndless), banded(64));
  const Model early = job.snapshot();
  const NamedTensors kept = early.weights();
  EXPECT_ERROR(TimeoutError, job.wait({.timeout = 0.01}), "waiting for the job to end");
  EXPECT_TRUE(eventually([&] { return !same_bits(job.snapshot().weights(), kept); }));
  EXPECT_TRUE(same_bits(early.weights(), kept));
  job.cancel();
  EXPECT_EQ(job.wait().status, Status::unfinished);
  EXPECT_TRUE(same_bits(job.snapshot().weights(), job.snapshot().weights()));
}

TEST(Job, AFailureIsItsOwnAndABadTrialIsRefusedAtOnce) {
  const Pool pool({.workers = 2});
  const Job good = start(pool, learner(2), banded(100));
  const Job bad = start(pool, {.model = small_model, .optimizer = nn::Sgd{1e30}}, banded(100));
  EXPECT_EQ(bad.wait().status, Status::failed);
  EXPECT_THROW(bad.snapshot(), DivergenceError);
  EXPECT_EQ(good.wait().status, Status::done);
  EXPECT_ERROR(ArgumentError, start(pool, learner(0), banded(10)), "epochs");
  EXPECT_ERROR(MemoryLimitError, start(pool, learner(1), banded(10), {.memory_limit = 100}),
               "conv2/weight");
}

TEST(Job, BeginsFromAnEarlierModelWithSomeOfItFrozenOrNew) {
  const Pool pool;
  const Model earlier = start(pool, learner(1), banded(100)).wait().model();
  Trial trial = learner(1, 5);
  trial.optimizer = nn::AdamW{};
  trial.start_from = earlier;
  trial.freeze = {"conv", "norm"};
  const NamedTensors before = earlier.weights();
  for (const auto& [name, weight] : start(pool, trial, banded(50)).wait().model().weights()) {
    EXPECT_EQ(numbers(weight) == numbers(before.at(name)),
              name.starts_with("conv/") || name.starts_with("norm"))
        << name;
    EXPECT_TRUE(close(numbers(weight), numbers(before.at(name)), 0.01)) << name;
  }

  trial.model = [](const Scope& scope, const Value& x) {
    return nn::dense(scope / "head", convolutional_model(scope, x), {.units = 3});
  };
  EXPECT_ERROR(DataError, start(pool, trial, banded(50)), "missing: head/weight, head/bias");
  trial.start_from = {earlier, {.ignore = {"head"}}};
  EXPECT_EQ(start(pool, trial, banded(50)).wait().status, Status::done);
  trial.freeze = {"cnov"};
  EXPECT_ERROR(ArgumentError, start(pool, trial, banded(50)), "the nearest are conv/");
}

TEST(Job, BeginsFromItsOwnModelAlthoughThatLacksWhatOnlyTrainingUses) {
  Trial trial{.model = [](const Scope& scope, const Value& x) {
    const Value logits = small_model(scope, x);
    return scope.is_training() ? logits + scope.variable("offset", {3}, nn::zeros()) : logits;
  }};
  trial.start_from = start(Pool(), trial, banded(10)).wait().model();
  EXPECT_EQ(start(Pool(), trial, banded(10)).wait().status, Status::done);
}

TEST(Job, CannotReuseASessionThatAnotherTrialIsTraining) {
  const Pool pool;
  const JobOptions options{.session_creator = reuse_session(Session(Graph()))};
  const Job first = start(pool, learner(kEndless), banded(10), options);
  EXPECT_ERROR(ArgumentError, start(pool, learner(1), banded(10), options),
               "another trial is training");
  first.cancel();
  first.wait();
  EXPECT_EQ(start(pool, learner(1), banded(10), options).wait().status, Status::done);
}

TEST(Service, EachAnswerGivenWhileModelsAreSwappedMatchesOneWholeVersion) {
  const Pool pool({.workers = 2});
  const Job job = start(pool, learner(kEndless), banded(200));
  const Tensor x = banded_images(7).at("x");
  std::mutex mutex;
  std::vector<Model> versions = {job.snapshot()};
  std::vector<std::pair<std::size_t, Numbers>> answers;
  constexpr std::size_t kVersions = 10;
  on_threads(4, [&](int thread) {
    for (std::size_t version = 0; version + 1 < kVersions;) {
      std::unique_lock lock(mutex);
      version = versions.size() - 1;
      const Model current = versions.back();
      const bool swaps = thread == 0 && version + 1 < kVersions;
      lock.unlock();
      const Numbers answer = numbers(current.predict(x, {.pool = pool}));
      const std::optional<Model> next = swaps ? std::optional(job.snapshot()) : std::nullopt;
      lock.lock();
      answers.emplace_back(version, answer);
      if (next) versions.push_back(*next);
    }
  });
  job.cancel();
  job.wait();

  std::vector<Numbers> expected;
  for (const Model& model : versions)
    expected.push_back(numbers(Model::from_bytes(model.to_bytes()).predict(x)));
  for (const auto& [version, answer] : answers) ASSERT_EQ(answer, expected[version]);
  EXPECT_NE(expected.front(), expected.back());
}

}  // namespace
}  // namespace covey::test
