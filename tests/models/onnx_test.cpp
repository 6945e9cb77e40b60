#include "formats/onnx.h"

#include <random>

#include "base/file.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using formats::OnnxFile;
using Integers = std::vector<std::int64_t>;

/// As PyTorch would export it for a batch of one: channels first, and a flattening by a constant.
OnnxFile small_network() {
  return {.opset = 13,
          .nodes = {{"Conv", {"image", "conv.weight"}, {"sums"}, {}, "first"},
                    {"Relu", {"sums"}, {"features"}},
                    {"Reshape", {"features", "sizes"}, {"flat"}},
                    {"Gemm", {"flat", "fc.weight"}, {"logits"}, {{"transB", 1}}}},
          .initializers = {{"conv.weight", floats({2, 1, 1, 1}, {1, -1})},
                           {"sizes", Tensor({2}, Integers{1, -1})},
                           {"fc.weight", floats({1, 4}, {1, 10, 100, 1000})}},
          .inputs = {{"image", DType::f32, Shape{1, 1, 1, 2}}},
          .outputs = {{"logits", DType::f32, Shape{1, 1}}}};
}

class OnnxFiles : public testing::Test {
 protected:
  models::Onnx written(const OnnxFile& file, const std::string& end_with = "") const {
    write_file(path, formats::encode_onnx(file));
    return models::Onnx(path, {end_with});
  }

  static Tensor run(const models::Onnx& network, const Tensor& batch) {
    const Graph graph;
    const Value x = graph.input("x", batch.dtype(), batch.shape().with(0, kAny));
    const Value y = network(graph.scope("net"), x);
    return Session(graph).run({.outputs = {y}}, {{x, batch}})[0];
  }

  Folder folder;
  std::filesystem::path path = folder / "net.onnx";
};

TEST_F(OnnxFiles, TakeAnyBatchWithItsChannelsFirstOrLast) {
  const Numbers pixels = {1, -2, -3, 4};
  for (const Shape& shape : {Shape{2, 1, 1, 2}, Shape{2, 1, 2, 1}})
    EXPECT_EQ(numbers(run(written(small_network()), floats(shape, pixels))), (Numbers{2001, 340}));
  for (const char* name : {"sums", "first"}) {
    const models::Onnx cut = written(small_network(), name);
    EXPECT_EQ(numbers(run(cut, floats({1, 1, 1, 2}, {1, 2}))), (Numbers{1, 2, -1, -2}));
    EXPECT_EQ(numbers(run(cut, floats({1, 1, 2, 1}, {1, 2}))), (Numbers{1, -1, 2, -2}));
  }
  EXPECT_ERROR(ShapeError, run(written(small_network()), floats({1, 3}, {1, 2, 3})),
               "the input \"image\": it has shape [?, 1, 1, 2], but was given [?, 3]");
  EXPECT_ERROR(ArgumentError, written(small_network(), "feature"), "the nearest are features");
}

TEST_F(OnnxFiles, DeclareTrainableVariablesInCoveysLayoutsThatCanBeReused) {
  const models::Onnx network = written(small_network());
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny, 1, 1, 2});
  network(graph.scope("net"), x);
  network(graph.scope("net").reusing(), x);
  std::string declared;
  for (const Variable& each : graph.scope().parameters())
    declared += each.name() + to_string(each.shape());
  EXPECT_EQ(declared, "net/conv/weight[1, 1, 1, 2]net/fc/weight[4, 1]");
}

TEST_F(OnnxFiles, WithAFixedBatchRefuseToMixOrDropTheSamplesOfAnOpenOne) {
  const std::vector<formats::OnnxNode> nodes = {{"Softmax", {"x"}, {"y"}, {{"axis", 0}}},
                                                {"ReduceMean", {"x"}, {"y"}},
                                                {"Squeeze", {"x"}, {"y"}},
                                                {"Gather", {"x", "zero"}, {"y"}},
                                                {"Slice", {"x", "zero", "one"}, {"y"}},
                                                {"Flatten", {"x"}, {"y"}, {{"axis", 0}}},
                                                {"Concat", {"x", "x"}, {"y"}},
                                                {"ArgMax", {"x"}, {"y"}}};
  for (const formats::OnnxNode& node : nodes) {
    OnnxFile file{13,
                  {node},
                  {{"zero", Tensor({1}, {0})}, {"one", Tensor({1}, {1})}},
                  {{"x", DType::f32, Shape{1, 2}}},
                  {{"y"}}};
    EXPECT_ERROR(DataError, run(written(file), random_floats({3, 2}, 1)), "works along the batch");
    file.inputs[0].shape = {kAny, 2};
    EXPECT_GT(run(written(file), random_floats({3, 2}, 1)).size(), 0) << node.op;
  }
}

TEST_F(OnnxFiles, ListEveryOpThatIsNeededAndNotSupported) {
  OnnxFile file = small_network();
  file.nodes[1].op = "Wiggle";
  file.nodes[3].op = "Twist";
  EXPECT_ERROR(DataError, written(file),
               "these ops are not supported: Twist, Wiggle; end_with can cut the network before "
               "Twist \"logits\", Wiggle");
  EXPECT_EQ(written(file, "sums").outputs(), std::vector<std::string>{"sums"});
  file.opset = 9;
  EXPECT_ERROR(DataError, written(file, "sums"), "its opset is 9");
}

TEST_F(OnnxFiles, ThatAreCutShortAreRefused) {
  const std::string bytes = formats::encode_onnx(small_network());
  for (std::size_t kept = 0; kept < bytes.size(); ++kept)
    EXPECT_THROW(formats::decode_onnx(bytes.substr(0, kept), ""), DataError) << kept;
}

TEST_F(OnnxFiles, ReadBackAsTheyWereWritten) {
  std::mt19937 random(1);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % most); };
  for (unsigned seed = 0; seed < 50; ++seed) {
    const Tensor tensor = random_floats({up_to(4), up_to(3) + 1}, seed);
    OnnxFile file = small_network();
    file.initializers["more"] = seed % 2 == 0 ? tensor : Tensor::scalar(up_to(9) - 4);
    file.nodes[0].attributes = {{"a", up_to(9) - 4},
                                {"b", Integers(up_to(3), -up_to(9))},
                                {"c", tensor},
                                {"d", std::string(up_to(3), 'x')},
                                {"e", std::vector<float>(up_to(3), 0.5F)},
                                {"f", static_cast<float>(up_to(2))}};
    file.inputs.push_back(
        {"open", DType::i64, seed % 3 == 0 ? Shape() : Shape{kAny, up_to(3), kAny}});
    file.metadata["key"] = std::string(up_to(3), 'y');
    const std::string bytes = formats::encode_onnx(file);
    const OnnxFile read = formats::decode_onnx(bytes, "");
    EXPECT_TRUE(same_bits(read.initializers, file.initializers));
    EXPECT_EQ(read.inputs[1].shape, file.inputs[1].shape);
    EXPECT_EQ(formats::encode_onnx(read), bytes);
  }
}

TEST_F(OnnxFiles, OfATrainedModelPredictWhatItDoes) {
  const Tensor pixels = banded_images(5).at("x").reshape({5, 6, 6, 1});
  const data::Source normalized = data::transform(banded(40), {data::Normalize{{0.4}, {0.2}}});
  const data::Source padded = data::transform(normalized, {data::Pad{1}});
  EXPECT_ERROR(ArgumentError,
               models::write_onnx(path, fit({{.model = small_model}}, padded)[0].model()),
               "train it with normalize last");
  for (const data::Source& source : {banded(40), normalized}) {
    const Model model = fit({{.model = convolutional_model}}, source)[0].model();
    models::write_onnx(path, model);
    EXPECT_TRUE(close(numbers(run(models::Onnx(path), pixels)), numbers(model.predict(pixels))));
  }
}

}  // namespace
}  // namespace covey::test
