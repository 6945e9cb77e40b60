#include <set>

#include "config/augment.h"
#include "config/toml.h"
#include "data/images/preview.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"
#include "formats/image.h"
#include "formats/json.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace covey::test {
namespace {

using namespace data;

/// Files of any size as "x", and their numbers as "y".
class FileReader final : public SampleReader {
 public:
  explicit FileReader(std::vector<std::string> files)
      : SampleReader({"photos", {"images"}, std::ssize(files)}), files_(std::move(files)) {}

  Sample fetch(const Visit& visit, const Wanted&) const override {
    return {{.encoded = files_[visit.index]}, {Tensor::scalar(static_cast<int>(visit.index))}};
  }

 private:
  Schema make_schema() const override {
    return {.fields = {{"x", DType::u8, {kAny, kAny, 3}}, {"y", DType::i32, {}}}};
  }

  std::vector<std::string> files_;
};

std::string photo(int number) {
  const Tensor pixels = random_pixels({40 + 5 * number, 70 - 4 * number, 3}, number);
  return number % 3 == 0 ? formats::encode_png(pixels)
                         : jpeg_bytes(pixels, {.orientation = number});
}

Source photos(std::vector<std::string> files = {}) {
  while (files.size() < 8) files.push_back(photo(static_cast<int>(files.size())));
  return Source(std::make_shared<FileReader>(std::move(files)));
}

Tensor drawn(const Source& source, std::int64_t index, std::optional<std::uint64_t> key) {
  return read_sample(source, {index, key}).at("x");
}

ImageRecipe saved_and_loaded(const Source& source) {
  return formats::read_json(
      formats::write_json(recipe_to_json(*preprocessing_of(source).find<ImageRecipe>())),
      recipe_from_json);
}

TEST(TransformedSource, FilesGiveWhatTheirPixelsGive) {
  const std::vector<Transform> transforms = {RandomResizedCrop{16}, RandomFlip{}, Normalize{{0.5}}};
  const Source source = transform(photos(), transforms);
  EXPECT_EQ(describe_fields(source.fields()), "x f32 [16, 16, 3], y i32 []");
  for (int index = 0; index < 8; ++index) {
    const Tensor pixels = formats::decode_image(photo(index), 3);
    const Source array = from_arrays({{"x", pixels.reshape(Shape{1}.joined(pixels.shape()))}});
    for (const std::uint64_t key : {1, 2, 3}) {
      const Tensor expected = drawn(transform(array, transforms), 0, key);
      EXPECT_EQ(largest_difference(drawn(source, index, key), expected), 0);
      const NamedTensors batch = read_samples(source, std::array{Visit{index, key}}, {"x", "y"});
      EXPECT_EQ(numbers(batch.at("x")), numbers(expected));
      EXPECT_EQ(batch.at("y").item(), index);
    }
  }
}

TEST(TransformedSource, DrawsDependOnTheKeyAlone) {
  const Source source = transform(photos(), {RandomCrop{8}, RandomBrightness{}});
  EXPECT_TRUE(source.reader().schema().is_random);
  EXPECT_TRUE(source.reader().schema().is_finite);
  EXPECT_EQ(numbers(drawn(source, 1, 5)), numbers(drawn(source.shard(2, 1), 0, 5)));
  EXPECT_NE(numbers(drawn(source, 1, 5)), numbers(drawn(source, 1, 6)));
  EXPECT_EQ(numbers(drawn(source, 1, {})),
            numbers(drawn(transform(photos(), {CenterCrop{8}}), 1, {})));
}

TEST(TransformedSource, TransformsAddedLaterDrawAnew) {
  const Source once = transform(photos({photo(1)}).take(1), {RandomFlip{}});
  const Source twice = transform(once.shuffle(), {RandomFlip{}});
  std::set<Numbers> seen;
  for (std::uint64_t key = 0; key < 16; ++key) seen.insert(numbers(drawn(twice, 0, key)));
  EXPECT_EQ(seen.size(), 2);
}

TEST(TransformedSource, LabelsAreReadWithoutDecodingAndDamageNamesItsSample) {
  const Source source = with_image_size(photos({photo(0), photo(1).substr(0, 900)}), 8);
  EXPECT_EQ(numbers(read_samples(source, 0, 2, {"y"}).at("y")), Numbers({0, 1}));
  EXPECT_ERROR(DataError, source.read(0, 2), "photos: sample 1: the JPEG is cut short");
  EXPECT_ERROR(DataError, transform(photos(), {CenterCrop{44}}).read(0, 1),
               "photos: sample 0: center_crop: cannot cut [44, 44]");
  EXPECT_ERROR(DataError, transform(photos(), {RandomFlip{}}).read(0, 1), "set image_size");
}

TEST(TransformedSource, ARandomResizedCropCutsFromTheStoredPictureToTheImageSize) {
  const Source sized = with_image_size(photos(), {12, 20});
  const Source source = transform(sized.take(4), {RandomFlip{}, RandomResizedCrop{}});
  const Source direct = transform(photos(), {RandomFlip{}, RandomResizedCrop{{12, 20}}});
  EXPECT_EQ(largest_difference(drawn(source, 2, 9), drawn(direct, 2, 9)), 0);
  EXPECT_TRUE(same_bits(source.read(0, 4), sized.read(0, 4)));
}

TEST(TransformedSource, MasksFollowEvenIfTheyAreReadAlone) {
  const Tensor images = random_pixels({3, 10, 12, 1}, 1);
  const Source source =
      transform(from_arrays(images, images.to(DType::i32).reshape({3, 10, 12})),
                {RandomCrop{6, 2}, RandomFlip{}, RandomShift{}}, {.masks = {"y"}});
  EXPECT_EQ(describe_fields(source.fields()), "x u8 [6, 6, 1], y i32 [6, 6]");
  const std::array visits = {Visit{0, 1}, Visit{1, 2}, Visit{2, 3}};
  EXPECT_EQ(numbers(read_samples(source, visits, {"x"}).at("x")),
            numbers(read_samples(source, visits, {"y"}).at("y")));
  const Source unlabelled = apply_recipe(from_arrays({{"x", images}}), saved_and_loaded(source));
  EXPECT_EQ(numbers(unlabelled.read(0, 3).at("x")), numbers(source.read(0, 3).at("x")));
}

TEST(TransformedSource, AMeanIsSubtractedLastByPixelOrElseByChannel) {
  const Source raw = from_arrays({{"x", floats({1, 1, 3, 1}, {255, 102, 51}).to(DType::u8)}});
  const Source source = with_mean_image(raw, floats({1, 3, 1}, {0, 102, 51}));
  EXPECT_TRUE(close(numbers(drawn(source, 0, {})), {1, 0, 0}));
  EXPECT_TRUE(close(numbers(drawn(transform(source, {CenterCrop{1}}), 0, {})), {0.2}));
  EXPECT_TRUE(same_bits(apply_recipe(raw, saved_and_loaded(source)).read(0, 1), source.read(0, 1)));
  EXPECT_ERROR(ArgumentError, transform(source, {Standardize{}}), "but not both");
  EXPECT_ERROR(DataError, with_mean_image(raw, Tensor(DType::f32, {1, 3, 3})).fields(), "not suit");
}

TEST(ImageRecipe, ASavedOneGivesWhatValidationGot) {
  const Source first = transform(photos(), {Resize{0, 20, Interpolation::bicubic}, RandomHue{}});
  const Source source =
      transform(first.repeat(1), {RandomCrop{{24, 22}, {1, 3, 2, 0}, Border::constant, 0.5},
                                  Normalize{{0.1, 0.2, 0.3}, {0.7}}});
  const ImageRecipe recipe = saved_and_loaded(source);
  EXPECT_TRUE(same_bits(apply_recipe(photos(), recipe).read(0, 8), source.read(0, 8)));
  const Source raw = source.reader().reinterpreted(preprocessing_of(source));
  EXPECT_EQ(describe_fields(raw.fields()), describe_fields(photos().fields()));
  EXPECT_ERROR(DataError,
               apply_recipe(from_arrays({{"x", Tensor(DType::f32, {1, 9, 9, 3})}}), recipe),
               "was trained on u8 images");
}

TEST(ImageRecipe, WhatNoRecipeCanHoldIsRefused) {
  const auto load = [](const std::string& transform) {
    return formats::read_json(R"({"field": "x", "masks": [], "mask_fill": 0, "dtype": "u8",
                                  "transforms": [)" +
                                  transform + "]}",
                              recipe_from_json);
  };
  EXPECT_EQ(load(R"({"type": "center_crop", "size": [2, 3]})").transforms.size(), 1);
  EXPECT_ERROR(DataError, load(R"({"type": "center_crop", "size": [2, -3]})"), "damaged");
  EXPECT_ERROR(DataError, load(R"({"type": "center_crop", "size": [2, 1e99]})"), "whole number");
  EXPECT_ERROR(DataError, load(R"({"type": "center_crop"})"), "damaged");
  EXPECT_ERROR(DataError, load(R"({"type": "random_flip"})"), "is random");
}

TEST(Preview, HasARowOfDrawsForEachSample) {
  const Source source = from_arrays({{"x", floats({1, 1, 2}, {-3, 5})}});
  const Tensor sheet = preview_sheet(transform(source, {RandomFlip{1}}), 0);
  // Tiles of 64 by 128, and gaps of 4.
  ASSERT_EQ(sheet.shape(), Shape({72, 4 + 8 * 132, 3}));
  EXPECT_EQ(numbers(part_of(sheet, 4, 4 + 63, 1, 2)), Numbers({0, 0, 0, 255, 255, 255}));
  EXPECT_EQ(numbers(part_of(sheet, 4, 136 + 63, 1, 2)), Numbers({255, 255, 255, 0, 0, 0}));
  EXPECT_EQ(preview_sheet(photos(), 0).shape()[2], 3);
  EXPECT_ERROR(ShapeError, preview_sheet(from_arrays({{"x", Tensor(DType::f32, {2, 5})}}), 0),
               "cannot be previewed");
}

std::vector<Transform> augment(const std::string& text) {
  config::Item list = config::parse_value(text, "c.toml:3");
  return config::read_augment(list);
}

TEST(AugmentConfig, IsCompletedWithDefaultsThatReadBackTheSame) {
  config::Item list = config::parse_value(
      R"(["random_flip", { type = "random_rotation", degrees = 5 }, "random_resized_crop",
          { type = "random_crop", size = [8, 9], padding = 4, border = "reflect" }, "normalize"])",
      "c.toml:3");
  const std::vector<Transform> transforms = config::read_augment(list);
  EXPECT_EQ(std::get<RandomRotation>(transforms[1]).degrees.low, -5);
  const std::string complete = config::inline_text(list);
  EXPECT_TRUE(contains(complete, "horizontal = 0.5"));
  const Tensor image = random_pixels({12, 12, 3}, 1);
  EXPECT_EQ(numbers(transform_image(image, augment(complete), 1)),
            numbers(transform_image(image,
                                    {RandomFlip{}, RandomRotation{5}, RandomResizedCrop{},
                                     RandomCrop{{8, 9}, 4, Border::reflect}, Normalize{}},
                                    1)));
}

TEST(AugmentConfig, MistakesNameTheirLine) {
  EXPECT_ERROR(ArgumentError, augment(R"(["random_flop"])"),
               R"(c.toml:3: unknown transform "random_flop"; did you mean "random_flip"?)");
  EXPECT_ERROR(ArgumentError, augment(R"([{ type = "random_zoom", amout = 1 }])"),
               R"(unknown key "amout" in random_zoom)");
  EXPECT_ERROR(ArgumentError, augment(R"(["center_crop"])"), R"("size" is missing in center_crop)");
  EXPECT_ERROR(ArgumentError, augment(R"([{ type = "random_erasing", area = 0.1 }])"),
               "[low, high]");
  EXPECT_ERROR(ArgumentError, augment(R"(["resize"])"), "c.toml:3: resize: give either");
  EXPECT_ERROR(ArgumentError, augment("[{ size = 3 }]"), "needs a type");
  EXPECT_ERROR(ArgumentError, augment("true"), "expected a list of transforms");
}

}  // namespace
}  // namespace covey::test
