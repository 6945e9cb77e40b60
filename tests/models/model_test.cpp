#include <cmath>
#include <thread>

#include "base/file.h"
#include "formats/safetensors.h"
#include "support/samples.h"

namespace covey::test {
namespace {

class ModelTest : public testing::Test {
 protected:
  Model train(const ModelFunction& function, std::int64_t seed = 0) const {
    return fit({{.model = function, .epochs = 2, .seed = seed, .metrics = {"f1"}}}, source)
        .best()
        .model();
  }

  void edit_graph(const std::string& from, const std::string& to) const {
    std::string text = read_file(folder / "model.json");
    folder.write("model.json", text.replace(text.find(from), from.size(), to));
  }

  NamedTensors arrays = banded_images(150);
  Tensor images = arrays.at("x");
  data::Source source = data::from_arrays(arrays);
  Model model = train(convolutional_model);
  Folder folder;
};

TEST_F(ModelTest, PredictsAndEvaluatesTheSameAfterSavingAndLoading) {
  model.save(folder.path());
  EXPECT_EQ(folder.list(), (std::vector<std::string>{"model.json", "weights.safetensors"}));
  for (const Model& copy : {Model::load(folder.path()), Model::from_bytes(model.to_bytes())}) {
    EXPECT_TRUE(same_bits(copy.predict(source), {{"y", model.predict(images)}}));
    EXPECT_EQ(copy.evaluate(source), model.evaluate(source));
    EXPECT_EQ(copy.classes(), (std::vector<std::string>{"0", "1", "2"}));
    EXPECT_EQ(copy.to_bytes(), model.to_bytes());
  }
  EXPECT_TRUE(model.weights().contains("norm/moving_mean"));
  EXPECT_EQ(model.weights().size(), 11U);
}

TEST_F(ModelTest, GivesProbabilitiesInInputOrderThatMatchItsScores) {
  const Tensor probabilities = model.predict(images, {.batch_size = 32});
  ASSERT_EQ(probabilities.shape(), (Shape{150, 3}));
  double loss = 0;
  for (int row = 0; row < 150; ++row) {
    const Numbers p = numbers(probabilities.rows(row, 1));
    EXPECT_NEAR(p[0] + p[1] + p[2], 1, 1e-6);
    loss -= std::log(p[row % 3]) / 150;
  }
  EXPECT_NEAR(model.evaluate(source).at("loss"), loss, 1e-6);
  EXPECT_EQ(model.predict(images.rows(0, 0)).shape(), (Shape{0, 3}));
}

TEST_F(ModelTest, TakesPixelsInAnyTypeButNotScaledOnes) {
  EXPECT_EQ(numbers(model.predict(images.to(DType::f64).reshape({150, 6, 6, 1}))),
            numbers(model.predict(images)));
  EXPECT_ERROR(DataError, model.predict(random_floats({2, 6, 6}, 1, 0, 1)),
               "takes 8-bit pixels, and scales them itself");
  EXPECT_ERROR(ShapeError, model.predict(images.reshape({150, 36})),
               "takes samples of shape [6, 6, 1], but was given samples of shape [36]");
  EXPECT_ERROR(ArgumentError, model.predict(NamedTensors{{"z", images}}), "needs the input \"x\"");
  EXPECT_ERROR(DataError, model.evaluate(data::from_arrays(images.rows(0, 2), Tensor({2}, {0, 3}))),
               "sample 1 has the label 3, but the model's classes are 0 to 2");
}

TEST_F(ModelTest, AnswersManyThreadsAtOnce) {
  const Numbers expected = numbers(model.predict(images));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(numbers(model.predict(images)), expected);
    });
  }
}

TEST_F(ModelTest, ASaveThatIsCutShortLeavesOneWholeModel) {
  const Model next = train(small_model);
  const Folder staged;
  next.save(staged.path());
  model.save(folder.path());
  std::filesystem::copy_file(staged / "weights.safetensors", folder / "weights.safetensors.next");
  std::filesystem::copy_file(staged / "model.json", folder / "model.json.next");
  EXPECT_EQ(Model::load(folder.path()).to_bytes(), model.to_bytes());
  std::filesystem::rename(folder / "weights.safetensors.next", folder / "weights.safetensors");
  EXPECT_EQ(Model::load(folder.path()).to_bytes(), next.to_bytes());
  model.save(folder.path());
  EXPECT_EQ(Model::load(folder.path()).to_bytes(), model.to_bytes());
  EXPECT_EQ(folder.list().size(), 2U);
}

TEST_F(ModelTest, RefusesFilesThatAreDamagedMismatchedOrNewer) {
  model.save(folder.path());
  NamedTensors weights = model.weights();
  weights.erase("out/bias");
  weights["out/weight"] = Tensor(DType::f32, {2});
  weights["extra"] = Tensor();
  folder.write("weights.safetensors", formats::encode_safetensors(weights));
  EXPECT_ERROR(DataError, Model::load(folder.path()),
               "weights.safetensors: the weights do not fit the model: out/weight is f32 [2], not "
               "f32 [20, 3]; "
               "out/bias is missing; extra is not one of the model's");
  edit_graph("\"groups\":[1]", "\"groups\":[5]");
  EXPECT_ERROR(DataError, Model::load(folder.path()), "model.json: the model is damaged");
  edit_graph("\"format\":2", "\"format\":3");
  EXPECT_ERROR(DataError, Model::load(folder.path()), "its format is 3");
  edit_graph("]}\n", "");
  EXPECT_ERROR(DataError, Model::load(folder.path()), "cut short or damaged");
}

TEST(Model, KeepsItsLayersAndGivesAnyOnesOutputAsFeatures) {
  const Model trained = fit({{.model = small_model, .freeze = {"hidden"}}}, banded(40))[0].model();
  const Model model = Model::from_bytes(trained.to_bytes());
  EXPECT_EQ(model.summary(),
            "layer   type     output   parameters\n"
            "hidden  dense    [?, 20]  740 (frozen)\n"
            "drop    dropout  [?, 20]  0\n"
            "out     dense    [?, 3]   63\n"
            "total                     803 (740 frozen)\n");
  const Model features = model.end_with("hidden");
  EXPECT_EQ(features.weights().size(), 2U);
  const Tensor x = banded_images(4).at("x");
  const Graph graph;
  const NamedTensors weights = model.weights();
  const Value logits =
      matmul(graph.constant(features.predict(x)), graph.constant(weights.at("out/weight"))) +
      graph.constant(weights.at("out/bias"));
  EXPECT_TRUE(close(numbers(evaluate(softmax(logits))), numbers(model.predict(x))));
  EXPECT_ERROR(ArgumentError, model.end_with("hiden"), "the nearest are hidden");
  EXPECT_ERROR(ArgumentError, features.evaluate(banded(4)), "has no loss");
}

TEST(Model, HoldsItsTablesAndWhatAFirstBatchInitialised) {
  const auto objective = [](const Scope& scope, const NamedValues& in) {
    const Graph graph = scope.graph();
    const LookupTable table(graph.constant(Tensor({2}, {5, 3})),
                            graph.constant(floats({2}, {50, 30})));
    const Value x = table.lookup(in.at("id"));
    const Value y =
        x - scope.variable("centre", {}, [&](const Scope&, const Shape&) { return mean(x); });
    return Objective{{{"y", y}}, mean(square(y))};
  };
  const Results results =
      fit({{.optimizer = nn::Sgd{0}, .batch_size = 2, .objective = objective}},
          data::from_arrays({{"id", Tensor({3}, {3, 5, 5})}}), {.shuffle = false});
  const Model model = Model::from_bytes(results[0].model().to_bytes());
  EXPECT_EQ(numbers(model.predict(Tensor({2}, {3, 5}))), (Numbers{-10, 10}));
  EXPECT_EQ(model.weights().size(), 1U);
}

}  // namespace
}  // namespace covey::test
