#include "config/candidates.h"
#include "support/command.h"

namespace covey::test {
namespace {

struct Mistake {
  std::string name;
  std::string from;
  std::string to;
  std::string message;
};

std::string counting_to(int last) {
  std::string list;
  for (int number = 1; number <= last; ++number) list += std::to_string(number) + ",";
  return list;
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

std::vector<Mistake> mistakes() {
  return {
      {"misspelt_key", "filters", "filter",
       R"(sweep.toml:7: unknown key "filter" in layer "conv2d_0"; did you mean "filters"?)"},
      {"misspelt_section", "[model]", "[modle]",
       R"(sweep.toml:5: unknown key "modle" at the top level; did you mean "model"?)"},
      {"misspelt_type", "\"flatten\"", "\"flaten\"",
       R"(sweep.toml:10: unknown type "flaten"; did you mean "flatten"?)"},
      {"misspelt_optimizer", "\"adam\"", "\"Adam\"",
       R"(sweep.toml:16: unknown type "Adam"; did you mean "adam"?)"},
      {"misspelt_grid_key", "train.learning_rate", "train.learning_rat",
       R"(sweep.toml:21: unknown key "learning_rat" in [train])"},
      {"misspelt_grid_layer", "layers.hidden", "layers.hiden",
       R"(sweep.toml:22: no layer is named "hiden"; did you mean "hidden"?)"},
      {"misspelt_metric", "epochs = 3", "metrics = ['auc']",
       R"(sweep.toml:19: unknown metric "auc"; did you mean "roc_auc"?)"},
      {"missing_key", "filters = 16, ", "",
       R"(sweep.toml:7: the key "filters" is missing in layer "conv2d_0")"},
      {"wrong_type", "epochs = 3", "epochs = '3'",
       R"(sweep.toml:19: epochs in [train] is "3", but must be a whole number)"},
      {"fraction", "batch_size = 32", "batch_size = 3.5",
       "sweep.toml:18: batch_size in [train] is 3.5, but must be a whole number"},
      {"rate", "rate = 0.2", "rate = 1.5",
       R"(sweep.toml:12: rate in layer "drop" is 1.5, but must be at least 0 and below 1)"},
      {"not_a_number", "3e-4", "nan",
       "sweep.toml:21: learning_rate in [train] is nan, but must be a finite number"},
      {"share", "validation = 0.2", "validation = 20",
       "sweep.toml:4: validation in [data] is 20, but must be above 0 and below 1"},
      {"syntax", "seed = 1", "seed = ", "sweep.toml:1: this is not valid TOML"},
      {"curly_quotes", "\"adam\"", "\u201Cadam\u201D", "use straight quotes"},
      {"name_twice", "\"drop\"", "\"hidden\"",
       "sweep.toml:12: the layer at sweep.toml:11 is named \"hidden\" already"},
      {"softmax", "\"outputs\"", "3, activation = 'softmax'",
       "sweep.toml:13: leave the softmax out"},
      {"missing_file", "data.npz", "absent.npz", "absent.npz: there is no such file"},
      {"cut_file", "data.npz", "cut.npz", "cut.npz: the file is cut short"},
      {"missing_labels", "data.npz", "images", "images: no labels file was found beside it"},
      {"label_outside", "\"outputs\"", "2", "has the label 2, but the model's classes are 0 to 1"},
      {"window_too_large", "kernel = 2", "kernel = 13",
       "sweep.toml:9: max_pool_0: max_pool: a window 13 cells high does not fit"},
      {"absurd_window", "kernel = 5", "dilation = 2000000000", "and the limit is 1024"},
      {"prices", "data.npz", "prices.npz", "which does not look like classes"},
      {"no_flatten", "{ type = \"flatten\" },", "",
       "is a flatten or a global pooling layer missing?"},
      {"too_large", "256]", "2000000000]",
       "largest variable is hidden/weight with shape [576, 2000000000], needs"},
      {"memory_limit", "epochs = 3", "memory_limit = '0.5 MB'", "but the limit is 500.0 kB"},
      {"empty_list", "[128, 256]", "[]",
       "sweep.toml:22: \"model.layers.hidden.units\" in [sweep.grid] is [], but must be a list"},
      {"too_many_trials", "[128, 256]", "[" + counting_to(50001) + "]",
       "over the limit of 100,000 trials"},
      {"too_deep", "seed", repeated("a.", 100000) + "a",
       "sweep.toml:1: a config is limited to 64 levels"},
      {"too_long", "seed = 1", "#" + std::string(1'000'000, ' '), "limited to 1 MB"},
      {"newer_format", "seed = 1", "format = 2", "upgrade Covey"},
  };
}

class BadConfig : public CommandTest, public testing::WithParamInterface<Mistake> {};

TEST_P(BadConfig, GetsOneMessageAndExitTwoBeforeAnythingIsWritten) {
  folder.write("cut.npz", text_of("data.npz").substr(0, 5000));
  folder.write_npz("prices.npz", {{"x", Tensor(DType::f32, {5, 12, 12, 1})},
                                  {"y", Tensor({5}, {9000, 9000, 9000, 7000, 7000})}});
  folder.write("images", idx_bytes(banded_images(10).at("x")));
  edit_config(GetParam().from, GetParam().to);
  const Outcome outcome = shell("covey train sweep.toml --out run");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(outcome.err.starts_with("covey: sweep.toml"));
  EXPECT_TRUE(contains(outcome.err, GetParam().message));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

INSTANTIATE_TEST_SUITE_P(Config, BadConfig, testing::ValuesIn(mistakes()),
                         [](const auto& each) { return each.param.name; });

class Config : public CommandTest {
 protected:
  std::vector<TrialRequest> read(const std::vector<std::string>& assignments = {},
                                 const std::string& name = "sweep.toml") const {
    const config::SweepConfig sweep =
        config::read_sweep(config::config_in_file(folder / name, assignments));
    return list_trials(config::open_candidates(sweep), sweep.options, nullptr).requests;
  }
};

TEST_F(Config, AnAssignmentTakesItsKeyOutOfTheGridOrPutsOneIn) {
  const auto trials =
      read({"train.learning_rate=0.5", "sweep.grid.train.optimizer.momentum=[0.1, 0.2]",
            "train.optimizer=sgd"});
  ASSERT_EQ(trials.size(), 4U);
  EXPECT_EQ(std::get<nn::Sgd>(trials[1].trial.optimizer).learning_rate, 0.5);
  EXPECT_EQ(std::get<nn::Sgd>(trials[1].trial.optimizer).momentum, 0.2);
  EXPECT_EQ(trials[0].data, trials[3].data);
}

TEST_F(Config, AnAssignmentWithinASweptTableHolds) {
  const auto trials =
      read({"sweep.grid.train.optimizer=['sgd', 'rmsprop']", "train.optimizer.momentum=0.9"});
  EXPECT_EQ(std::get<nn::RmsProp>(trials.back().trial.optimizer).momentum, 0.9);
}

TEST_F(Config, IsReadAndCheckedWithoutItsData) {
  std::filesystem::remove(folder / "data.npz");
  const config::SweepConfig sweep = config::read_sweep(
      config::config_in_file(folder / "sweep.toml", {"sweep.folds=3", "train.optimizer=sgd"}));
  ASSERT_EQ(sweep.settings.size(), 4U);
  EXPECT_EQ(sweep.options.folds, 3);
  EXPECT_TRUE(std::holds_alternative<nn::Sgd>(sweep.settings[3].training.trial.optimizer));
  EXPECT_ERROR(ArgumentError, read({"train.epoch=2"}), "did you mean \"epochs\"?");
  EXPECT_ERROR(MissingFileError, read(), "data.npz");
}

TEST_F(Config, IntegerImagesWithoutChannelsTrain) {
  NamedTensors arrays = banded_images(60, 12);
  arrays["x"] = arrays["x"].to(DType::i64);
  folder.write_npz("data.npz", arrays);
  EXPECT_GT(train(folder / "sweep.toml", folder / "run", {.set = {"train.epochs=10"}})
                .best()
                .metrics.at("validation_accuracy"),
            0.9);
}

TEST_F(Config, EveryKindOfLayerTrainsAndItsCompleteConfigReadsBackUnchanged) {
  const std::string layers = R"(model.layers=[
    { type = "gaussian_noise", deviation = 0.05 },
    { type = "conv2d", filters = 4, kernel = [3, 5], stride = 2, padding = [1, 1, 2, 2], weight_initializer = "he_normal" },
    { type = "residual", activation = "gelu", shortcut = [{ type = "conv2d", filters = 8, kernel = 1 }], layers = [
      { type = "conv2d", filters = 8, dilation = 2, groups = 2, bias = false }, { type = "batch_norm", decay = 0.5 }] },
    { type = "conv2d_transpose", filters = 4, stride = 2, padding = 1, output_padding = 1 },
    { type = "average_pool", kernel = 3, stride = 2, padding = "same" },
    { type = "activation", activation = "elu" },
    { type = "global_average_pool" },
    { type = "reshape", shape = [2, -1, 1] },
    { type = "global_max_pool" },
    { type = "dense", name = "hidden", units = 4, bias_initializer = { type = "constant", value = 0.1 } },
    { type = "dense", name = "é \"x\"", units = "outputs" }])";
  const Results results =
      train(folder / "sweep.toml", folder / "run",
            {.set = {layers, "model.layers.residual_0.layers.conv2d_0.kernel=2", "train.epochs=1",
                     "train.loss.label_smoothing=0.1", "train.schedule={type='step', epochs=1}"}});
  EXPECT_EQ(results[3].model().weights().at("residual_0/conv2d_0/weight").shape(),
            (Shape{2, 2, 2, 8}));
  EXPECT_EQ(results[3].model().weights().at("residual_0/shortcut/conv2d_0/weight").shape(),
            (Shape{1, 1, 4, 8}));
  EXPECT_TRUE(same_bits(load(folder / "run").weights(), results.best().model().weights()));
  EXPECT_EQ(read({}, "run/trials/0003/config.toml").at(0).config->text({}),
            text_of("run/trials/0003/config.toml"));
}

TEST_F(Config, ACompleteOneFixesTheLengthOfItsSchedule) {
  EXPECT_TRUE(contains(read({"train.schedule=cosine"})[0].config->text({}),
                       "schedule = { type = \"cosine\", steps = 12,"));
}

}  // namespace
}  // namespace covey::test
