#include "base/file.h"
#include "support/command.h"
#include "support/picture_files.h"

namespace covey::test {
namespace {

/// With a folder of pictures, and in "tiny" a ResNet-20 that has ten classes and a size of 12.
class FineTuningCommand : public CommandTest {
 protected:
  FineTuningCommand() {
    write_picture_folder(folder, "pictures", 6, true);
    make_folder(folder / "tiny");
    write_weights(folder / "tiny/model.safetensors", weights);
    folder.write("tiny/config.json", R"({"input_size": [3, 12, 12], "crop_pct": 0.75,
                                         "mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]})");
    configure(R"(architecture = "resnet20"
                 weights = "tiny"
                 freeze = true)");
  }

  void configure(const std::string& model) const {
    folder.write("tune.toml", "[data]\ntrain = \"pictures\"\n[model]\n" + model + "\n");
  }

  std::string error_of(const std::string& arguments) const {
    const Outcome outcome = shell("covey train tune.toml --out refused " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    return outcome.err;
  }

  bool is_unchanged(const std::string& run, const std::string& name) const {
    return same_bits({{name, load(folder / run).weights().at(name)}}, {{name, weights.at(name)}});
  }

  static NamedTensors new_weights(std::int64_t seed) {
    const Graph graph;
    models::resnet20(graph.scope(), graph.input("x", DType::f32, {kAny, 32, 32, 3}));
    return Session(graph, {.seed = seed}).weights();
  }

  NamedTensors weights = new_weights(1);
};

TEST_F(FineTuningCommand, PutsANewLastLayerOnFrozenWeightsThatBringTheirSize) {
  covey("train tune.toml --out run --set 'sweep.grid.seed=[1, 2]'");
  const Model model = load(folder / "run");
  EXPECT_EQ(model.inputs()[0].shape, (Shape{12, 12, 3}));
  EXPECT_EQ(model.weights().at("fc/weight").shape(), (Shape{64, 3}));
  EXPECT_EQ(numbers(model.weights().at("normalize/deviation")), Numbers(3, 0.25));
  EXPECT_TRUE(is_unchanged("run", "layer3/2/conv2/weight"));
  EXPECT_TRUE(is_unchanged("run", "layer3/2/bn2/moving_mean"));
  EXPECT_TRUE(contains(text_of("run/trials/0001/config.toml"), "shorter_side = 16"));

  covey("train run/trials/0001/config.toml --out alone");
  EXPECT_EQ(text_of("alone/trials/0000/weights.safetensors"),
            text_of("run/trials/0001/weights.safetensors"));
}

TEST_F(FineTuningCommand, UnfreezesTheLastStageOfAnEarlierRunAtALowerRate) {
  covey("train tune.toml --out first --set 'data.augment=[\"random_resized_crop\"]'");
  configure(R"(architecture = "resnet20"
               weights = "first"
               end_with = "global_pool"
               freeze = ["conv1", "bn1", "layer[12]"]
               layers = [{ type = "dense", units = "outputs" }]
               [train]
               learning_rate_scale = { layer3 = 0.1 })");
  covey("train tune.toml --out second");
  EXPECT_TRUE(is_unchanged("second", "layer2/2/conv2/weight"));
  const NamedTensors trained = load(folder / "second").weights();
  EXPECT_TRUE(trained.contains("normalize/mean"));
  // Adam's first step moves a weight by its whole rate.
  const std::string name = "layer3/2/bn2/gamma";
  EXPECT_NEAR(std::abs(numbers(trained.at(name))[0] - numbers(weights.at(name))[0]), 1e-4, 1e-6);
}

TEST_F(FineTuningCommand, TrainsAnExportedModelFurtherAsAnOnnxTrunk) {
  configure("architecture = \"resnet20\"");
  covey("train tune.toml --out first --set data.image_size=8");
  covey("convert first net.onnx");
  EXPECT_TRUE(contains(covey("inspect net.onnx"), "global_pool/Div"));
  configure(R"(onnx = "net.onnx"
               end_with = "global_pool/Div"
               freeze = true
               layers = [{ type = "dense", units = "outputs" }])");
  covey("train tune.toml --out second --set data.image_size=8");
  const Tensor pixels(DType::u8, {1, 8, 8, 3});
  EXPECT_TRUE(close(numbers(load(folder / "second").end_with("onnx").predict(pixels)),
                    numbers(load(folder / "first").end_with("global_pool").predict(pixels)), 1e-5));
  EXPECT_EQ(shell("covey convert tiny/model.safetensors other.onnx").status, 2);
}

TEST_F(FineTuningCommand, GoesOnFromARunWithItsLastLayerItsSizeAndItsNormalisation) {
  configure("architecture = \"resnet20\"");
  covey(
      "train tune.toml --out first --set data.image_size=8 "
      "--set 'data.augment=[{ type = \"normalize\", mean = 0.5, deviation = 0.25 }]'");
  covey(
      "train tune.toml --out second --set model.weights=first --set model.freeze=true "
      "--set train.learning_rate=0");
  covey("convert first net.onnx");
  configure("onnx = \"net.onnx\"");
  covey("train tune.toml --out third --set data.image_size=8 --set train.learning_rate=0");
  const auto predicted = [&](const std::string& run) {
    return numbers(
        load(folder / run).predict(data::decode_image(picture(90)).reshape({1, 8, 8, 3})));
  };
  EXPECT_TRUE(close(predicted("second"), predicted("first"), 1e-4));
  EXPECT_TRUE(close(predicted("third"), predicted("first"), 1e-4));
  for (const auto& [name, tensor] : load(folder / "third").weights())
    EXPECT_EQ(name.find("moving"), std::string::npos);
}

TEST_F(FineTuningCommand, NeedsNoLastLayerAmongTheWeights) {
  std::erase_if(weights, [](const auto& entry) { return entry.first.starts_with("fc/"); });
  write_weights(folder / "tiny/model.safetensors", weights);
  covey("train tune.toml --out run");
  EXPECT_TRUE(is_unchanged("run", "conv1/weight"));
}

TEST_F(FineTuningCommand, RestoresAListOfLayersByName) {
  covey("train sweep.toml --out first");
  covey(
      "train first/trials/0000/config.toml --out second --set model.weights=first/trials/0000 "
      "--set train.learning_rate=0");
  EXPECT_EQ(numbers(load(folder / "second").weights().at("out/weight")),
            numbers(load(folder / "first/trials/0000").weights().at("out/weight")));
}

TEST_F(FineTuningCommand, ResumesOnlyWithTheSameWeightsWhereverTheyAre) {
  covey("train tune.toml --out refused");
  std::filesystem::rename(folder / "tiny", folder / "moved");
  covey("train tune.toml --out refused --resume --set model.weights=moved --set train.epochs=2");
  write_weights(folder / "moved/model.safetensors", new_weights(2));
  EXPECT_TRUE(
      contains(error_of("--resume --set model.weights=moved"), "the weights to start from"));
}

TEST_F(FineTuningCommand, ExplainsWhatIsWrongWithTheModel) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"model.architecture=resnet2", "did you mean \"resnet20\""},
      {"model.architecture=resnet56",
       "not the weights of resnet56\n  missing: layer1/3/conv1/weight"},
      {"model.end_with=layer3", "end_with needs layers on top"},
      {"model.weights=nobody/nothing", "hf download nobody/nothing"},
      {"model.weights=absent.npz", "absent.npz"},
      {"model.onnx=net.onnx", "give either architecture or onnx"},
      {"model.freeze=layer1", "must be true, false or a list"},
      {"'model.freeze=[\"layer9\"]'", "layer9"},
      {"'data.augment=[\"standardize\"]'", "bring their own normalisation"},
      {"train.learning_rate_scale.layer9=0.1", "learning_rate_scale: no variable matches"}};
  for (const auto& [change, message] : cases)
    EXPECT_TRUE(contains(error_of("--set " + change), message));
  EXPECT_FALSE(is_present(folder / "refused"));
}

}  // namespace
}  // namespace covey::test
