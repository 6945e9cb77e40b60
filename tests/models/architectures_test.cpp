#include <cstdlib>

#include "base/file.h"
#include "models/ready/catalogue.h"
#include "support/samples.h"

namespace covey::test {
namespace {

Value images(const Graph& graph, std::int64_t side, const std::string& name = "x") {
  return graph.input(name, DType::f32, {kAny, side, side, 3});
}

std::int64_t parameters_of(const Graph& graph) {
  std::int64_t total = 0;
  for (const Variable& variable : graph.scope().parameters()) total += variable.shape().size();
  return total;
}

// The counts are torchvision's, and for the last two those of the same blocks in PyTorch.
TEST(Architectures, HaveTheirPublishedNumbersOfParameters) {
  const std::map<std::string_view, std::int64_t> expected = {
      {"vgg16", 138'357'544},   {"vgg19", 143'667'240},   {"resnet18", 11'689'512},
      {"resnet34", 21'797'672}, {"resnet50", 25'557'032}, {"resnet20", 272'474},
      {"resnet56", 855'770}};
  for (const auto& [name, kind] : models::kArchitectures) {
    const Graph graph;
    const Value logits = kind.build(graph.scope(), images(graph, kind.size), {});
    EXPECT_EQ(logits.shape(), (Shape{kAny, kind.size == 32 ? 10 : 1000})) << name;
    EXPECT_EQ(parameters_of(graph), expected.at(name)) << name;
  }
}

TEST(Architectures, DeclareNothingAfterTheLayerThatTheyEndWith) {
  const auto cut = [](auto build, const std::string& layer) {
    const Graph graph;
    const Value end = build(graph.scope("net"), images(graph, 224), {.end_with = layer});
    EXPECT_EQ(graph.scope("net").output(layer).shape(), end.shape());
    return to_string(end.shape()) + " " + graph.scope().variables().back().name();
  };
  EXPECT_EQ(cut(models::vgg16, "pool5"), "[?, 7, 7, 512] net/conv5_3/bias");
  EXPECT_EQ(cut(models::vgg16, "fc2_relu"), "[?, 4096] net/fc2_relu/bias");
  EXPECT_EQ(cut(models::resnet50, "layer4"), "[?, 7, 7, 2048] net/layer4/2/bn3/moving_variance");
  EXPECT_EQ(cut(models::resnet18, "layer2/0/conv1"), "[?, 28, 28, 128] net/layer2/0/conv1/weight");

  const Graph graph;
  EXPECT_ERROR(ArgumentError,
               models::vgg16(graph.scope(), images(graph, 224), {.end_with = "pool6"}), "pool5");
  EXPECT_TRUE(graph.scope().variables().empty());
}

TEST(Architectures, TakeTwoInputsThroughOneSetOfWeightsThatIsRestoredOnce) {
  const models::ArchitectureOptions options{.end_with = "pool2"};
  const Tensor first = random_floats({1, 8, 8, 3}, 1);
  const Tensor second = random_floats({2, 8, 8, 3}, 2);
  const Graph alone;
  const Value x = images(alone, 8);
  const Value y = models::vgg16(alone.scope(), x, options);
  const Session original(alone, {.seed = 3});

  const Graph graph;
  const Value a = images(graph, 8, "a");
  const Value b = images(graph, 8, "b");
  const Value of_a = models::vgg16(graph.scope("vgg"), a, options);
  const Value of_b = models::vgg16(graph.scope("vgg").reusing(), b, options);
  EXPECT_EQ(graph.scope().variables().size(), 8U);
  const Session session(graph, {.start_from = Weights(original.weights(), {.prefix = "vgg"})});
  const std::vector<Tensor> both =
      session.run({.outputs = {of_a, of_b}}, {{a, first}, {b, second}});
  EXPECT_EQ(numbers(both[0]), numbers(original.run({.outputs = {y}}, {{x, first}})[0]));
  EXPECT_EQ(numbers(both[1]), numbers(original.run({.outputs = {y}}, {{x, second}})[0]));
}

class PretrainedWeights : public testing::Test {
 protected:
  PretrainedWeights() { write_weights(file, weights); }

  Numbers run(const ModelFunction& model) const {
    const Graph other;
    const Value input = images(other, 32);
    const Value output = model(other.scope("net"), input);
    return numbers(Session(other).run({.outputs = {output}}, {{input, batch}})[0]);
  }

  Graph graph;
  Value x = images(graph, 32);
  Value logits = models::resnet20(graph.scope(), x, {.classes = 4});
  Session session{graph, {.seed = 5}};
  NamedTensors weights = session.weights();
  Tensor batch = random_floats({2, 32, 32, 3}, 1);
  Folder folder;
  std::filesystem::path file = folder / "weights.safetensors";
};

TEST_F(PretrainedWeights, ShowTheirArchitectureAndTheirClasses) {
  const models::Pretrained network(file);
  EXPECT_EQ(network.architecture(), "resnet20");
  EXPECT_TRUE(same_bits(network.weights(), weights));
  EXPECT_EQ(run(network), numbers(session.run({.outputs = {logits}}, {{x, batch}})[0]));
}

TEST_F(PretrainedWeights, AreNeededOnlyUpToTheCut) {
  std::erase_if(weights, [](const auto& entry) { return entry.first.starts_with("fc/"); });
  write_weights(file, weights);
  EXPECT_ERROR(DataError, models::Pretrained(file), "missing: fc/weight, fc/bias");
  const models::Pretrained cut(file, {.end_with = "layer1"});
  EXPECT_EQ(cut.weights().size(), 35U);
  const Value inner = graph.scope().output("layer1");
  EXPECT_EQ(run(cut), numbers(session.run({.outputs = {inner}}, {{x, batch}})[0]));
}

TEST_F(PretrainedWeights, ThatDoNotFitAreRefusedWithEveryDifference) {
  weights.erase("layer2/1/bn1/beta");
  weights["layer3/7/conv1/weight"] = floats({1}, {1});
  weights["layer1/0/conv2/weight"] = floats({1}, {1});
  write_weights(file, weights);
  EXPECT_ERROR(DataError, models::Pretrained(file),
               "the nearest is resnet20\n  missing: layer2/1/bn1/beta\n  unused: "
               "layer3/7/conv1/weight\n  layer1/0/conv2/weight has shape [1], not [3, 3, 16, 16]");
  EXPECT_ERROR(ArgumentError, models::Pretrained(file, {.architecture = "resnet2"}), "resnet20");
}

// NOLINTBEGIN(concurrency-mt-unsafe): each test has a process of its own.
TEST_F(PretrainedWeights, AreFoundByNameInTheHubsCacheOrFetchedIntoIt) {
  setenv("HF_HUB_CACHE", (folder / "hub").c_str(), 1);
  EXPECT_ERROR(FileError, models::Pretrained("owner/tiny.v1"),
               R"(hf download owner/tiny.v1 "*.json" "*model*.safetensors")");
  int downloads = 0;
  const auto download = [&](const std::string& name) {
    EXPECT_EQ(name, "owner/tiny.v1");
    ++downloads;
    const std::filesystem::path model = folder / "hub/models--owner--tiny.v1";
    make_folder(model / "refs");
    make_folder(model / "snapshots/abc");
    write_file(model / "refs/main", "abc");
    write_weights(model / "snapshots/abc/model.safetensors", weights);
    write_file(model / "snapshots/abc/config.json",
               R"({"pretrained_cfg": {"input_size": [3, 32, 32],
        "crop_pct": 0.8, "interpolation": "bicubic", "mean": [1, 1, 1], "std": [0.5, 0.5, 0.5]}})");
  };
  const models::Pretrained network("owner/tiny.v1", {.download = download});
  const models::Pretrained again("owner/tiny.v1", {.download = download});
  unsetenv("HF_HUB_CACHE");
  EXPECT_EQ(downloads, 1);
  EXPECT_EQ(std::get<data::Resize>(again.transforms().at(0)).shorter_side, 40);
  const models::Pretrained bare(file);
  EXPECT_TRUE(bare.transforms().empty());
  EXPECT_EQ(run(network), run([&](const Scope& scope, const Value& pixels) {
              return bare(scope, (pixels - 1) * 2);
            }));
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace covey::test
