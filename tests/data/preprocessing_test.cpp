// Training data, validation data and new data must be prepared alike, or be refused.

#include "data/sample_reader.h"
#include "support/picture_files.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

NamedTensors unchanged(const NamedTensors& sample) { return sample; }
Numbers inputs_of(const data::Source& source) {
  return numbers(source.read(0, source.size()).at("x"));
}

data::Source like(const data::Source& source, const data::Source& train) {
  return data::prepared(source, data::preprocessing_of(train));
}

TEST(Preprocessing, ScalesALargerPictureToTheTrainingSizeBeforeCroppingIt) {
  const NamedTensors small = banded_images(1, 12);
  const data::Source train = data::transform(data::from_arrays(small), {data::RandomCrop{10, 1}});
  const Tensor large = data::transform_image(small.at("x").reshape({12, 12}),
                                             {data::Resize{120, 0, data::Interpolation::nearest}});
  const Numbers found =
      inputs_of(like(data::from_arrays({{"x", large.reshape({1, 120, 120})}}), train));
  const Numbers expected = inputs_of(train);
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 60);
  EXPECT_EQ(inputs_of(like(data::from_arrays(small), train)), expected);
}

TEST(Preprocessing, AMapKeepsClassNamesOnlyIfItKeepsLabelsAndWhatCameBeforeItStillApplies) {
  const Folder folder;
  const data::Source photos = data::open(write_picture_folder(folder, "photos", 2));
  const auto is_last = [](NamedTensors sample) {
    sample["y"] = Tensor::scalar(sample["y"].item() == 2 ? 1 : 0);
    return sample;
  };
  EXPECT_TRUE(photos.map(is_last).classes().empty());
  const data::Source train =
      data::transform(photos, {data::Normalize{{0.5}, {0.1}}}).map(unchanged);
  EXPECT_EQ(train.classes(), photos.classes());
  EXPECT_EQ(inputs_of(like(photos, train)), inputs_of(train));
  EXPECT_EQ(inputs_of(like(data::from_arrays(train.read(0, 6)), train)), inputs_of(train));
}

TEST(Preprocessing, ATableIsCodedAlikeInItsShardsAndRefusedIfCodedOtherwise) {
  const Folder folder;
  const auto table = [](const Numbers& a) {
    return data::from_columns({{"a", a}, {"y", Strings{"p", "q", "r"}}}, {.target = {"y"}});
  };
  const data::Source train = table({1.5, 2, 4});
  EXPECT_EQ(train.shard(2, 1).read(0, 1).at("y").item(), 1);
  data::pack(train, folder / "train.npz");
  data::pack(table({10.5, 20, 40}), folder / "other.npz");
  const data::Source packed = data::open(folder / "train.npz");
  EXPECT_EQ(inputs_of(like(table({1.5, 2, 4}), packed)), inputs_of(like(packed, train)));
  EXPECT_ERROR(DataError, like(data::open(folder / "other.npz"), train), "coded by other rows");
  EXPECT_ERROR(DataError,
               like(data::open(folder.write_npz("raw.npz", {{"x", floats({1, 1}, {2})}})), train),
               "must be one too");
  const auto linear = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, x, {.units = 3});
  };
  EXPECT_ERROR(ArgumentError,
               fit({{.model = linear}}, train)[0].model().predict(floats({1, 1}, {2})),
               "needs columns with names");
}

TEST(Preprocessing, ANewFileThatDoesNotShowItsNotationHasThatOfTraining) {
  const Folder folder;
  const data::Source train =
      data::open(folder.write("a.csv", "a;day\n0,5;31/01/2023\n6.267,0;01/02/2023\n"));
  const auto linear = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, x, {.units = 1});
  };
  const auto objective = [&](const Scope& scope, const NamedValues& in) {
    return Objective{{{"x", in.at("x") + 0}}, mean(linear(scope, in.at("x")))};
  };
  const Model model =
      Model::from_bytes(fit({{.objective = objective}}, train)[0].model().to_bytes());
  EXPECT_EQ(
      numbers(
          model.predict(data::open(folder.write("b.csv", "a;day\n6.267;01/02/2023\n"))).at("x")),
      (Numbers{1, 1}));
}

TEST(Preprocessing, AColourImageWithoutItsBatchAxisIsNamedByItsOwnShape) {
  const Tensor images(DType::u8, {2, 9, 7, 3});
  const data::Source train = data::transform(
      data::from_arrays(images, Tensor({2}, std::vector{0, 1})), {data::RandomResizedCrop{6}});
  const auto linear = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, nn::flatten(scope, x), {.units = 2});
  };
  const Model model = fit({{.model = linear}}, train)[0].model();
  EXPECT_EQ(model.predict(images.rows(0, 1)).shape(), (Shape{1, 2}));
  EXPECT_ERROR(ShapeError, model.predict(images.rows(0, 1).reshape({9, 7, 3})),
               "has shape [9, 7, 3]; a single image needs a batch axis");
}

TEST(Preprocessing, NumberedLabelsThatOnlyValidationHasAreNoted) {
  const auto labelled = [](const std::vector<int>& labels) {
    return data::from_arrays(banded_images(2).at("x"), Tensor({2}, labels));
  };
  std::string notes;
  fit({{.model = small_model}}, labelled({0, 2}),
      {.validation = labelled({1, 1}), .on_note = [&](const std::string& note) { notes += note; }});
  EXPECT_TRUE(contains(notes, "validation has labels that the training data lacks: 1 (2 samples)"));
}

}  // namespace
}  // namespace covey::test
