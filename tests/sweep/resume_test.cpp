// Resuming through `fit`. tests/python/test_resume.py kills the command.

#include <atomic>

#include "base/file.h"
#include "support/samples.h"
#include "train/checkpoint.h"

namespace covey::test {
namespace {

void expect_same(const Results& found, const Results& expected) {
  for (const TrialResult& result : found) {
    const TrialResult& other = expected[result.index];
    EXPECT_TRUE(same_bits(result.model().weights(), other.model().weights()));
    ASSERT_EQ(result.history.size(), other.history.size());
    for (std::size_t epoch = 0; epoch < other.history.size(); ++epoch)
      EXPECT_EQ(result.history[epoch].metrics, other.history[epoch].metrics);
  }
}

/// Stops and resumes after every few steps until all is done, and counts the steps.
Results fit_in_pieces(const std::vector<Trial>& trials, const data::Source& source,
                      FitOptions options, std::atomic<int>& steps) {
  const Folder folder;
  options.out = folder / "run";
  options.resume = true;
  for (options.workers = 1; true; options.workers = options.workers % 3 + 1) {
    std::stop_source stop;
    options.stop = stop.get_token();
    options.on_step = [&](TrialControl&) {
      if (++steps % 4 == 0) stop.request_stop();
    };
    Results results = fit(trials, source, options);
    if (!stop.stop_requested()) return results;
  }
}

TEST(Resume, GoesOnFromAnyStepWithoutRepeatingOne) {
  const std::vector<Trial> trials = {{.model = convolutional_model,
                                      .batch_size = 16,
                                      .epochs = 3,
                                      .schedule = nn::CosineSchedule{},
                                      .metrics = {"f1", "roc_auc"}},
                                     {.model = small_model,
                                      .optimizer = nn::RmsProp{.momentum = 0.5},
                                      .batch_size = 30,
                                      .epochs = 2}};
  const data::Source source = data::transform(banded(100), {data::RandomFlip{}});
  const FitOptions options{.validation = 0.2,
                           .on_epoch = [](TrialControl& trial) { trial.learning_rate *= 3; }};
  std::atomic<int> steps = 0;
  expect_same(fit_in_pieces(trials, source, options, steps), fit(trials, source, options));
  EXPECT_EQ(steps, (3 * 5) + (2 * 3));
}

TEST(Resume, KeepsAnEarlierBestEpochAndCountsPatienceOn) {
  const auto linear = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, x, {.units = 2});
  };
  const std::vector<Trial> trials = {
      {.model = linear, .batch_size = 10, .epochs = 50, .metrics = {"r2"}, .patience = 3}};
  const data::Source source =
      data::from_arrays(random_floats({30, 3}, 1), random_floats({30, 2}, 2));
  const FitOptions options{.metric = "loss", .goal = nn::Goal::maximize};
  std::atomic<int> steps = 0;
  const Results results = fit_in_pieces(trials, source, options, steps);
  expect_same(results, fit(trials, source, options));
  EXPECT_EQ(results[0].history.size(), results[0].best_epoch + 3U);
}

TEST(Resume, NamesWhatChangedInATrialOrItsData) {
  const Folder folder;
  const Trial trial{.model = small_model};
  const FitOptions options{.out = folder / "run", .resume = true};
  fit({trial}, banded(30), options);
  EXPECT_ERROR(ArgumentError,
               fit({{.model = small_model, .optimizer = nn::Adam{0.5}}}, banded(30), options),
               "learning_rate was 0.001, and is now 0.5");
  EXPECT_ERROR(ArgumentError, fit({{.model = convolutional_model}}, banded(30), options),
               "the model, its loss or its first weights changed");
  EXPECT_ERROR(ArgumentError, fit({trial}, banded(30).shuffle(), options), "the training data was");
  EXPECT_ERROR(ArgumentError,
               fit({trial}, data::transform(banded(30), {data::RandomFlip{}}), options),
               "the list of transforms was not set");
  EXPECT_ERROR(ArgumentError, fit({trial}, banded(30), {.out = folder / "run"}), "holds a run");
  EXPECT_ERROR(ArgumentError, fit({trial}, banded(30), {.resume = true}), "needs the run folder");
  EXPECT_EQ(fit({trial, {.model = convolutional_model}}, banded(30), options)[1].status,
            Status::done);
}

TEST(Resume, TriesAFailedTrialAgainAndKeepsItsEarlierModel) {
  const Folder folder;
  Trial trial{.model = small_model};
  FitOptions options{.out = folder / "run", .resume = true};
  const Model first = fit({trial}, banded(30), options).model();
  trial.epochs = 2;
  options.on_step = [](TrialControl&) { throw Error("by accident"); };
  EXPECT_EQ(fit({trial}, banded(30), options)[0].error, "by accident");
  EXPECT_TRUE(same_bits(load(folder / "run/trials/0000").weights(), first.weights()));
  options.on_step = nullptr;
  expect_same(fit({trial}, banded(30), options), fit({trial}, banded(30)));
}

TEST(Resume, ATrainedTrialThatCanNoLongerBeBuiltRefusesIt) {
  const Folder folder;
  const FitOptions options{.out = folder / "run", .resume = true};
  fit({{.model = small_model}, {.model = small_model}}, banded(30), options);
  const auto broken = [](const Scope&, const Value&) -> Value { throw Error("a typo"); };
  EXPECT_ERROR(Error, fit({{.model = small_model}, {.model = broken}}, banded(30), options),
               "typo");
  EXPECT_FALSE(read_file(folder / "run/trials/0001/metrics.jsonl").empty());
}

TEST(Resume, WithoutCheckpointsWarnsAndKeepsTheFilesUntilItHasCaughtUp) {
  const Folder folder;
  const std::vector<Trial> trials = {{.model = small_model, .epochs = 5}};
  std::string warning;
  FitOptions options{.out = folder / "run",
                     .resume = true,
                     .on_warning = [&](const std::string& text) { warning = text; }};
  const Model whole = fit(trials, banded(30), options).model();
  for (const char* name : {"checkpoint.safetensors", "checkpoint.previous.safetensors"})
    std::filesystem::remove(folder / "run/trials/0000" / name);
  std::stop_source stop;
  options.stop = stop.get_token();
  options.on_epoch = [&](TrialControl&) { stop.request_stop(); };
  EXPECT_EQ(fit(trials, banded(30), options)[0].history.size(), 1U);
  EXPECT_TRUE(contains(warning, "trial 0000 will be trained again"));
  EXPECT_TRUE(same_bits(load(folder / "run/trials/0000").weights(), whole.weights()));
}

TEST(Resume, AddedEpochsCanBeTakenBackUntilTheyAreBegun) {
  const Folder folder;
  Trial trial{
      .model = small_model, .batch_size = 10, .epochs = 2, .schedule = nn::CosineSchedule{}};
  std::string warning;
  FitOptions options{.out = folder / "run",
                     .resume = true,
                     .on_warning = [&](const std::string& text) { warning = text; }};
  fit({trial}, banded(30), options);
  trial.epochs = 30'000;
  std::stop_source stop;
  FitOptions cut = options;
  cut.stop = stop.get_token();
  cut.on_step = [&](TrialControl& control) {
    if (control.steps == 10) stop.request_stop();
  };
  fit({trial}, banded(30), cut);
  EXPECT_TRUE(contains(warning, "ends at a rate of 0"));
  trial.epochs = 3;
  EXPECT_ERROR(ArgumentError, fit({trial}, banded(30), options), "must be 4 or more");
  trial.epochs = 4;
  EXPECT_EQ(fit({trial}, banded(30), options).best().history.size(), 4U);
}

TEST(Resume, AFolderIsRefusedToAnotherThreadWhileItsRunLives) {
  const Folder folder;
  const std::vector<Trial> trials = {{.model = small_model}};
  FitOptions options{.out = folder / "run", .resume = true};
  const FitOptions second = options;
  options.on_progress = [&](const Progress&) {
    EXPECT_ERROR(ArgumentError, fit(trials, banded(30), second), "in use by another run");
  };
  fit(trials, banded(30), options);
  EXPECT_TRUE(fit(trials, banded(30), second).has_winner());
}

TEST(Checkpoint, AnyChangedOrMissingByteIsFound) {
  const std::string sound =
      encode_checkpoint({.position = 5, .variables = {{"w", floats({2}, {1, 2})}}}, "0003");
  EXPECT_EQ(decode_checkpoint(sound, "0003").position, 5);
  for (std::size_t place = 0; place < sound.size(); ++place) {
    std::string changed = sound;
    changed[place] ^= 1;
    EXPECT_THROW(decode_checkpoint(changed, "0003"), DataError) << place;
    EXPECT_THROW(decode_checkpoint(sound.substr(0, place), "0003"), DataError) << place;
  }
}

TEST(Resume, ARunOfANewerCoveyIsRefusedAndLeftAlone) {
  const Folder folder;
  const FitOptions options{.out = folder / "run", .resume = true};
  fit({{.model = small_model}}, banded(30), options);
  std::string manifest = read_file(folder / "run/run.json");
  folder.write("run/run.json", manifest.replace(manifest.find('2'), 1, "3"));
  EXPECT_ERROR(DataError, fit({{.model = small_model}}, banded(30), options), "upgrade Covey");
}

}  // namespace
}  // namespace covey::test
