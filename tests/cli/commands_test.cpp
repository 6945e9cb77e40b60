#include "base/wording.h"
#include "formats/npy.h"
#include "support/command.h"

namespace covey::test {
namespace {

using formats::Json;
using Command = CommandTest;
using Names = std::vector<std::string>;

TEST_F(Command, TrainWritesTheRunFolderAndARankedTable) {
  const Outcome outcome = shell("covey train sweep.toml --out run");
  ASSERT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.out.starts_with(
      "rank  trial  model.layers.hidden.units  train.learning_rate  validation_accuracy"));
  EXPECT_TRUE(
      contains(outcome.out,
               "Always guessing the majority or the mean scores 0.3333 in validation_accuracy."));
  EXPECT_TRUE(contains(outcome.err, "trial 0003 epoch 3"));
  EXPECT_EQ(folder.list("run/trials"), (Names{"0000", "0001", "0002", "0003"}));
  Names files = folder.list("run/trials/0002");
  std::erase(files, "checkpoint.previous.safetensors");  // A trial this fast may be saved but once.
  EXPECT_EQ(files, (Names{"checkpoint.safetensors", "config.toml", "events.out.tfevents.covey",
                          "metrics.jsonl", "model.json", "weights.safetensors"}));

  const Json results = json_of("run/results.json");
  EXPECT_EQ(results["format"], 1);
  EXPECT_EQ(results["metric"], "validation_accuracy");
  EXPECT_TRUE(contains(outcome.out, "\n1     " + results["best"].get<std::string>()));
  const Json& trial = results["trials"][2];
  EXPECT_EQ(trial["id"], "0002");
  EXPECT_EQ(trial["status"], "done");
  EXPECT_EQ(trial["settings"],
            (Json{{"train.learning_rate", 1e-3}, {"model.layers.hidden.units", 128}}));
  EXPECT_TRUE(trial["error"].is_null());
  const Names lines = split(text_of("run/trials/0002/metrics.jsonl"), '\n');
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(Json::parse(lines[trial["best_epoch"].get<int>() - 1])["validation_loss"],
            trial["metrics"]["validation_loss"]);
}

TEST_F(Command, ASweepAndEachTrialAloneGiveTheSameBitsOnAnyNumberOfWorkers) {
  edit_config("\"train.learning_rate\" = [3e-4, 1e-3]", "data.seed = [0, 1]");
  edit_config("epochs = 3", "epochs = 3\nschedule = \"cosine\"\nclass_weights = \"balanced\"");
  covey("train sweep.toml --out first");
  for (const int workers : {1, 2, 5}) {
    covey(fmt::format("train sweep.toml --out all{0} --workers {0}", workers));
    for (const std::string& id : folder.list("first/trials")) {
      covey(fmt::format("train first/trials/{1}/config.toml --out alone{0}{1} --workers {0}",
                        workers, id));
      const std::string weights = text_of("first/trials/" + id + "/weights.safetensors");
      EXPECT_TRUE(weights ==
                  text_of(fmt::format("all{}/trials/{}/weights.safetensors", workers, id)));
      EXPECT_TRUE(weights ==
                  text_of(fmt::format("alone{}{}/trials/0000/weights.safetensors", workers, id)));
    }
  }
  EXPECT_FALSE(text_of("first/trials/0000/weights.safetensors") ==
               text_of("first/trials/0002/weights.safetensors"));
}

TEST_F(Command, EvaluateAndPredictUseTheWinnerOrATrial) {
  covey("train sweep.toml --out run --set data.validation=data.npz");
  const Json results = json_of("run/results.json");
  const std::string best = results["best"];
  const Json scores = Json::parse(covey("evaluate run data.npz --json"));
  EXPECT_EQ(scores["accuracy"],
            results["trials"][std::stoi(best)]["metrics"]["validation_accuracy"]);
  EXPECT_TRUE(contains(covey("evaluate run/trials/0001 data.npz"), "records   121\naccuracy  "));

  const Names lines = split(covey("predict run data.npz"), '\n');
  EXPECT_EQ(lines[0], "row,class,probability_0,probability_1,probability_2");
  EXPECT_EQ(lines.size(), 123U);
  covey("predict run/trials/" + best + " data.npz --out p.npy");
  const Tensor probabilities = formats::read_npy(*formats::open_stream(folder / "p.npy"));
  EXPECT_EQ(probabilities.shape(), (Shape{121, 3}));
  const auto row = probabilities.values<float>().subspan(15);
  EXPECT_EQ(lines[6], fmt::format("5,2,{},{},{}", row[0], row[1], row[2]));
  covey("predict run data.npz --out p.csv");
  EXPECT_EQ(split(text_of("p.csv"), '\n'), lines);
}

TEST_F(Command, RegressionPredictsInTheTargetsUnits) {
  folder.write_npz("line.npz",
                   {{"x", floats({4, 1}, {0, 1, 2, 3})}, {"y", floats({4}, {10, 12, 14, 16})}});
  folder.write("line.toml", R"(data.train = "line.npz"
    model.layers = [{ type = "dense", units = "outputs" }]
    train = { optimizer = { type = "sgd", momentum = 0.5 }, learning_rate = 0.1, epochs = 200, metrics = ["r2"] })");
  covey("train line.toml --out run");
  const Names lines = split(covey("predict run line.npz"), '\n');
  EXPECT_EQ(lines[0], "row,y");
  EXPECT_NEAR(std::stod(split(lines[4], ',')[1]), 16, 1e-3);
  EXPECT_NEAR(Json::parse(covey("evaluate run line.npz --json"))["r2"].get<double>(), 1, 1e-6);
}

TEST_F(Command, InspectDescribesDataConfigsAndWeights) {
  const Json data = Json::parse(covey("inspect data.npz --json"));
  EXPECT_EQ(data["format"], "npz");
  EXPECT_EQ(data["records"], 121);
  EXPECT_EQ(data["classes"][0]["records"], 41);
  const int trainable = (25 * 16 + 16) + 32 + (576 * 128 + 128) + (128 * 3 + 3);
  EXPECT_EQ(Json::parse(covey("inspect sweep.toml --json"))["parameters"], trainable);
  EXPECT_TRUE(contains(covey("inspect sweep.toml"), "max_pool_0    max_pool    [6, 6, 16]    0\n"));
  covey("train sweep.toml --out run --set train.epochs=1");
  EXPECT_EQ(Json::parse(covey("inspect run/trials/0000/weights.safetensors --json"))["parameters"],
            trainable + 32);
  EXPECT_TRUE(contains(covey("inspect run"), "hidden/weight"));
}

TEST_F(Command, ADivergingTrialFailsAndTheOthersFinish) {
  edit_config("[3e-4, 1e-3]", "[1e30, 1e-3]");
  EXPECT_TRUE(contains(covey("train sweep.toml --out run"), "failed: the loss is NaN at step"));
  const Json trials = json_of("run/results.json")["trials"];
  EXPECT_EQ(trials[0]["status"], "failed");
  EXPECT_TRUE(contains(trials[0]["error"], "try a lower learning rate"));
  EXPECT_EQ(trials[2]["status"], "done");
  EXPECT_EQ(shell("covey train sweep.toml --out none --set train.learning_rate=1e30").status, 1);
  EXPECT_TRUE(contains(shell("covey predict none data.npz").err, "the run has no winner"));
}

TEST_F(Command, ARunIsNeverOverwritten) {
  covey("train sweep.toml --out run --set train.epochs=1");
  const std::string before = text_of("run/results.json");
  const Outcome outcome = shell("covey train sweep.toml --out run");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "run: already holds a run"));
  EXPECT_EQ(text_of("run/results.json"), before);
}

TEST_F(Command, AnInterruptSavesWhatThereIs) {
  const Outcome outcome = shell(
      "covey train sweep.toml --out run --set train.epochs=1000000 & "
      "until [ -e run/trials/0003/metrics.jsonl ]; do sleep 0.02; done; kill -TERM $!; wait $!");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(json_of("run/results.json")["trials"][3]["status"], "unfinished");
  covey("evaluate run/trials/0003 data.npz");
}

TEST_F(Command, AFailedWriteExitsWithOneAndLeavesNoPartialFile) {
  const Outcome outcome = shell("ulimit -f 100; covey train sweep.toml --out run --workers 1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "checkpoint.safetensors: cannot write it"));
  EXPECT_EQ(shell("find run -name 'weights*' -o -name '*.tmp'").out, "");
  EXPECT_EQ(shell("covey inspect data.npz >/dev/full").status, 1);
}

TEST_F(Command, BadArgumentsExitWithTwo) {
  const std::map<std::string, std::string> expected = {
      {"", "Subcommands"},
      {"trian", "did you mean \"train\"?"},
      {"train sweep.toml", "--out is required"},
      {"train sweep.toml --out run --worker 2", "did you mean \"--workers\"?"},
      {"train sweep.toml --out run --workers 0", "--workers"},
      {"train sweep.toml --out run --set epochs", "expected KEY=VALUE"},
      {"train sweep.toml --out run --set train.epoch=2",
       "--set train.epoch=2: unknown key \"epoch\" in [train]"},
      {"train sweep.toml --out data.npz", "is a file"},
      {"train absent.toml --out run", "absent.toml: there is no such file"},
      {"predict run data.npz --out p.txt", "must end in .csv or .npy"},
      {"evaluate run data.npz", "run: there is no such folder"},
      {"evaluate data.npz run", "data.npz: is a file, but a run or a model is a folder"},
      {"evaluate . data.npz", ".: holds no run and no model"}};
  for (const auto& [arguments, message] : expected) {
    const Outcome outcome = shell("covey " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, message));
  }
  EXPECT_TRUE(contains(covey("train --help"), "--workers N"));
  EXPECT_EQ(covey("--version"), fmt::format("covey {}\n", version()));
}

TEST_F(Command, TheSmallModelReachesPyTorchsAccuracyOnFashionMnist) {
  covey("train " COVEY_SOURCE_DIR "/bench/configs/small.toml --out run");
  double mean = 0;
  for (const std::string& id : folder.list("run/trials")) {
    mean += Json::parse(split(text_of("run/trials/" + id + "/metrics.jsonl"),
                              '\n')[2])["validation_accuracy"]
                .get<double>() /
            3;
  }
  EXPECT_GT(mean, 0.862 - 0.01);
}

}  // namespace
}  // namespace covey::test
