// Whole networks of each kind, against the CPU.

#include "cuda/card.h"

namespace covey::test {
namespace {

void expect_training_like_the_cpu(const std::vector<Trial>& trials, const data::Source& source) {
  const Results expected = fit(trials, source);
  const Results found = fit(trials, source, {.device = card()});
  for (std::size_t i = 0; i < trials.size(); ++i) {
    ASSERT_EQ(found[i].status, Status::done) << found[i].error;
    EXPECT_NEAR(found[i].metrics.at("train_loss"), expected[i].metrics.at("train_loss"), 1e-5);
    EXPECT_TRUE(all_close(found[i].model().weights(), expected[i].model().weights(), 1e-4));
  }
}

void expect_outputs_like_the_cpu(const ModelFunction& model, const Tensor& batch) {
  const Graph graph;
  const Value x = graph.input("x", batch.dtype(), batch.shape().with(0, kAny));
  const Value y = model(graph.scope("net"), x);
  const Session on_cpu(graph);
  const Session on_card(graph, {.device = card(), .start_from = Weights(on_cpu.weights())});
  EXPECT_TRUE(close(numbers(on_card.run({{y}}, {{x, batch}})[0]),
                    numbers(on_cpu.run({{y}}, {{x, batch}})[0]), 1e-4));
}

Value linear(const Scope& scope, const Value& x) {
  return nn::dense(scope / "out", flatten(x), {.units = 3});
}

TEST(CudaModels, EveryOptimizerStepsAsOnTheCpu) {
  expect_training_like_the_cpu({{.model = linear,
                                 .optimizer = nn::Sgd{0.1, 0.9, true, 0.01},
                                 .batch_size = 8,
                                 .clip_norm = 0.5},
                                {.model = linear,
                                 .optimizer = nn::RmsProp{.momentum = 0.5},
                                 .batch_size = 8,
                                 .clip_value = 0.1},
                                {.model = linear,
                                 .optimizer = nn::AdamW{0.01},
                                 .batch_size = 8,
                                 .schedule = nn::CosineSchedule{}}},
                               banded(48));
}

TEST(CudaModels, AConvolutionalOneTrainsAndPredictsAsOnTheCpu) {
  const std::vector<Trial> trials = {
      {.model = convolutional_model, .optimizer = nn::Sgd{0.05}, .batch_size = 8}};
  const data::Source source = banded(32);
  expect_training_like_the_cpu(trials, source);
  const Model model = fit(trials, source).model();
  EXPECT_TRUE(all_close(model.predict(source, {.device = card()}), model.predict(source), 1e-5));
  const Tensor images = banded_images(32).at("x");
  EXPECT_EQ(numbers(model.predict(images.to(card()))), numbers(model.predict(images)));
}

TEST(CudaModels, RecurrentAndAttentionLayersTrainOnTextsOfAnyLength) {
  const auto network = [](const Scope& scope, const Value& ids) {
    const Value lengths = sequence_length(ids);
    const Value x = nn::transformer(scope / "block", nn::embedding(scope / "embed", ids, {12, 8}),
                                    {.heads = 2, .lengths = lengths});
    return linear(scope, nn::lstm(scope / "lstm", x, {.units = 4, .lengths = lengths}).output);
  };
  std::vector<std::string> texts;
  std::vector<std::string> labels;
  for (int i = 0; i < 16; ++i) {
    std::string& text = texts.emplace_back(i % 3 == 0 ? "red" : "green");
    for (int more = 0; more < (i == 5 ? 10 : i % 4); ++more) text += " blue";
    labels.push_back(std::to_string(i % 3));
  }
  expect_training_like_the_cpu({{.model = network, .optimizer = nn::Sgd{0.1}, .batch_size = 4}},
                               data::from_texts(texts, labels));
}

TEST(CudaModels, ResNetPredictsAsOnTheCpu) {
  expect_outputs_like_the_cpu(
      [](const Scope& scope, const Value& x) { return models::resnet18(scope, x); },
      random_floats({2, 33, 31, 3}, 1));
}

TEST(CudaModels, VggPredictsAsOnTheCpu) {
  expect_outputs_like_the_cpu(
      [](const Scope& scope, const Value& x) {
        return models::vgg16(scope, x, {.end_with = "fc1_relu"});
      },
      random_floats({1, 32, 32, 3}, 1));
}

TEST(CudaModels, AnImportedOnnxNetworkPredictsAsOnTheCpu) {
  const Folder folder;
  models::write_onnx(folder / "net.onnx",
                     fit({{.model = convolutional_model}}, banded(32)).model());
  const models::Onnx network(folder / "net.onnx");
  expect_outputs_like_the_cpu(network, banded_images(5).at("x"));
}

TEST(CudaModels, HeadsOnASharedTrunkAgreeWithTheCpuAndHaveTheirSoloBits) {
  const auto body = [](const Scope& scope, const Value& x) {
    return nn::conv2d(scope / "conv", x, {.filters = 8, .activation = Activation::relu});
  };
  const Graph graph;
  body(graph.scope("body"), graph.input("x", DType::f32, {kAny, 6, 6, 1}));
  const Weights weights(Session(graph).weights(), {.ignore = {"out"}});
  std::vector<Trial> trials;
  for (const std::int64_t seed : {1, 2, 3}) {
    trials.push_back(
        {.model = [=](const Scope& scope,
                      const Value& x) { return linear(scope, body(scope / "body", x)); },
         .optimizer = nn::Sgd{0.05},
         .batch_size = 9,
         .epochs = 2,
         .seed = seed,
         .start_from = weights,
         .freeze = {"body"}});
  }
  expect_training_like_the_cpu(trials, banded(45));
  EXPECT_TRUE(same_bits(fit(trials, banded(45), {.device = card()})[2].model().weights(),
                        fit({trials[2]}, banded(45), {.device = card()})[0].model().weights()));
}

}  // namespace
}  // namespace covey::test
