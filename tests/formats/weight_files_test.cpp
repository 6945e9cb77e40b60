#include "base/file.h"
#include "formats/pickle.h"
#include "formats/safetensors.h"
#include "support/command.h"

namespace covey::test {
namespace {

NamedTensors of_every_type() {
  return {{"a/float", random_floats({2, 3}, 1)},
          {"a/double", Tensor::scalar(0.1)},
          {"int", Tensor({2}, {-1, 7})},
          {"long", Tensor::scalar(std::int64_t{1} << 40)},
          {"pixels", Tensor({1}, {std::uint8_t{200}})},
          {"flag", Tensor::scalar(true)},
          {"empty", Tensor(DType::f32, {0, 4})}};
}

TEST(WeightFiles, KeepEveryTypeInEveryFormat) {
  const Folder folder;
  for (const char* name : {"w.safetensors", "w.npz", "w.ckpt", "é \"w\".ckpt-7"}) {
    write_weights(folder / name, of_every_type());
    EXPECT_TRUE(same_bits(read_weights(folder / name), of_every_type())) << name;
  }
  EXPECT_ERROR(ArgumentError, write_weights(folder / "w.bin", of_every_type()), "must end in");
}

TEST(WeightFiles, ACheckpointGoesByAnyOfItsNamesAndAFolderByItsLatest) {
  const Folder folder;
  const NamedTensors first = {{"w", Tensor::scalar(1)}};
  const NamedTensors second = {{"w", Tensor::scalar(2)}};
  write_weights(folder / "z.ckpt", first);
  write_weights(folder / "é.ckpt", second);
  for (const char* name : {"z.ckpt", "z.ckpt.index", "z.ckpt.data-00000-of-00001"})
    EXPECT_TRUE(same_bits(read_weights(folder / name), first));
  for (const char* name : {"", "checkpoint"})
    EXPECT_TRUE(same_bits(read_weights(folder / name), second));
  folder.write("checkpoint", "model_checkpoint_path: \"/elsewhere/z.ckpt\"\r\n");
  EXPECT_TRUE(same_bits(read_weights(folder.path()), first));
  std::filesystem::remove(folder / "checkpoint");
  EXPECT_ERROR(ArgumentError, read_weights(folder.path()), "give one of z.ckpt, é.ckpt");
}

TEST(WeightFiles, NoCutOrChangedByteOfACheckpointGivesOtherValues) {
  const Folder folder;
  write_weights(folder / "w.ckpt", of_every_type());
  for (const char* name : {"w.ckpt.index", "w.ckpt.data-00000-of-00001"}) {
    const std::string sound = read_file(folder / name);
    for (std::size_t place = 0; place < sound.size(); ++place) {
      folder.write(name, sound.substr(0, place));
      EXPECT_THROW(read_weights(folder / "w.ckpt"), DataError);
      std::string changed = sound;
      changed[place] = static_cast<char>(~changed[place]);
      folder.write(name, changed);
      try {
        EXPECT_TRUE(same_bits(read_weights(folder / "w.ckpt"), of_every_type()));  // In padding.
      } catch (const DataError& error) {
        EXPECT_TRUE(contains(error.what(), "w.ckpt.index: "));
      }
    }
    folder.write(name, sound);
  }
}

TEST(WeightFiles, APickleThatIsNoListOfArraysIsRefused) {
  using namespace std::string_literals;
  EXPECT_ERROR(DataError,
               formats::decode_pickled_arrays("\x80\x02"
                                              "cos\ngetcwd\n)R."),
               "asks for os.getcwd");
  EXPECT_ERROR(DataError, formats::decode_pickled_arrays("]q\0h\0a."s), "not a list of arrays");
  EXPECT_ERROR(DataError, formats::decode_pickled_arrays("B\xFF\xFF\xFF\xFF."), "cut short");
}

Value normalised_pair(const Scope& scope, const Value& x) {
  const Value hidden = nn::dense(scope / "hidden", flatten(x), {.units = 2});
  return nn::dense(scope / "out", nn::batch_norm(scope / "norm", hidden), {.units = 3});
}

TEST(WeightFiles, GoByPositionInTensorLayersOrder) {
  const Model model = fit({{.model = normalised_pair}}, banded(30)).model();
  const NamedTensors named = model.weights();
  NamedTensors listed;
  for (const char* name : {"hidden/weight", "hidden/bias", "norm/beta", "norm/gamma",
                           "norm/moving_mean", "norm/moving_variance", "out/weight", "out/bias"})
    listed.emplace("arr_" + std::to_string(listed.size()), named.at(name));
  EXPECT_TRUE(same_bits(model.weights_by_position(), listed));

  const Training training(normalised_pair);
  const Session session(training.graph);
  const NamedTensors before = session.weights();
  NamedTensors fewer = listed;
  fewer.erase("arr_7");
  EXPECT_ERROR(DataError, session.restore(fewer), "missing: net/out/bias");
  NamedTensors more = listed;
  more["arr_8"] = Tensor::scalar(1);
  EXPECT_ERROR(DataError, session.restore(more), "unused: arr_8");
  EXPECT_TRUE(same_bits(session.weights(), before));
  EXPECT_EQ(session.restore({listed, {.prefix = "net", .ignore = {"hidden"}}}).restored.size(), 6U);
  EXPECT_EQ(numbers(session.weights().at("net/norm/gamma")), numbers(named.at("norm/gamma")));
}

TEST(WeightFiles, OtherFrameworksNamesFindTheirVariables) {
  Graph graph;
  nn::dense(graph.scope("fc"), graph.input("x", DType::f32, {kAny, 1}), {.units = 1});
  const Session session(graph);
  const Folder folder;
  session.restore(Weights(
      folder.write_npz("w.npz", {{"fc/W:0", floats({1, 1}, {3})}, {"fc/b:0", floats({1}, {4})}})));
  const NamedTensors own = {{"fc/weight", floats({1, 1}, {3})}, {"fc/bias", floats({1}, {4})}};
  EXPECT_TRUE(same_bits(session.weights(), own));
  NamedTensors twice = own;
  twice["fc/kernel"] = floats({1, 1}, {5});
  EXPECT_ERROR(DataError, session.restore(twice), "unused: fc/kernel");
}

using ConvertCommand = CommandTest;

TEST_F(ConvertCommand, TakesARunThroughEveryFormatAndInspectListsEach) {
  covey("train sweep.toml --out run --set sweep.trials=1");
  std::string input = "run";
  for (const std::string format : {"npz", "ckpt", "safetensors"}) {
    covey(fmt::format("convert {} w.{}", input, format));
    input = "w." + format;
    const auto listing = formats::Json::parse(covey("inspect --json " + input));
    EXPECT_EQ(listing["format"], format);
    EXPECT_EQ(listing["tensors"].size(), 10U);
  }
  EXPECT_EQ(text_of("w.safetensors"), text_of("run/trials/0000/weights.safetensors"));
  covey("convert run list.npz --by-position");
  EXPECT_TRUE(contains(covey("inspect list.npz"), "arr_9"));
  for (const char* bad : {"w.npz w.npz", "w.npz w.txt", "sweep.toml a.npz", "none a.npz",
                          "w.npz a.npz --by-position"})
    EXPECT_EQ(shell(fmt::format("covey convert {}", bad)).status, 2) << bad;
}

TEST(Safetensors, RefusesSizesThatAreNotWhole) {
  for (const std::string sizes :
       {R"("shape":[2e73],"data_offsets":[0,0])", R"("shape":[0],"data_offsets":[0,2e73])"}) {
    const std::string header = R"({"a":{"dtype":"F32",)" + sizes + "}}";
    std::string length(8, 0);
    length[0] = static_cast<char>(header.size());
    EXPECT_ERROR(DataError, formats::decode_safetensors(length + header),
                 "2e+73 is no whole number");
  }
}

}  // namespace
}  // namespace covey::test
