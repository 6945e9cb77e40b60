#include "covey/transforms.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "support/expect.h"
#include "support/pictures.h"

namespace covey::test {
namespace {

using namespace data;

Tensor bytes(const Shape& shape, const Numbers& values) {
  return floats(shape, values).to(DType::u8);
}

Numbers after(const Tensor& image, const std::vector<Transform>& transforms) {
  return numbers(transform_image(image, transforms, 1));
}

Tensor square() { return bytes({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}); }

/// Each pixel holds its own number.
Tensor numbered(std::int64_t height, std::int64_t width) {
  Tensor image(DType::f32, {height, width});
  for (float next = 0; float& value : image.mutable_values<float>()) value = next++;
  return image;
}

TEST(Transforms, HalvingWeighsFourPixelsAndDoublingTwo) {
  const Tensor row = floats({1, 6}, {0, 0, 8, 0, 0, 0});
  EXPECT_TRUE(close(after(row, {Resize{{1, 3}}}), {8.0 / 7, 3, 0}));
  EXPECT_TRUE(close(after(floats({2, 1}, {0, 8}), {Resize{{4, 1}}}), {0, 2, 6, 8}));
  EXPECT_EQ(after(row, {Resize{.size = {1, 4}, .interpolation = Interpolation::nearest}}),
            Numbers({0, 8, 0, 0}));
}

TEST(Transforms, ScalingKeepsProportions) {
  const Tensor image(DType::u8, {30, 45, 2});
  EXPECT_EQ(transform_image(image, {Resize{.shorter_side = 10}}).shape(), Shape({10, 15, 2}));
  EXPECT_EQ(after(numbered(2, 6), {ScaleAndCrop{2}}), Numbers({2, 3, 8, 9}));
}

TEST(Transforms, BordersAreConstantRepeatedOrMirrored) {
  const Tensor row = bytes({1, 3}, {1, 2, 3});
  const Padding sides(0, 0, 2, 3);
  EXPECT_EQ(after(row, {Pad{.padding = sides, .fill = 1}}),
            Numbers({255, 255, 1, 2, 3, 255, 255, 255}));
  EXPECT_EQ(after(row, {Pad{sides, Border::edge}}), Numbers({1, 1, 1, 2, 3, 3, 3, 3}));
  EXPECT_EQ(after(row, {Pad{sides, Border::reflect}}), Numbers({3, 2, 1, 2, 3, 2, 1, 2}));
}

TEST(Transforms, PixelsMoveTheWayThatIsDocumented) {
  EXPECT_EQ(after(square(), {RandomFlip{1, 0}}), Numbers({3, 2, 1, 6, 5, 4, 9, 8, 7}));
  EXPECT_EQ(after(square(), {RandomFlip{0, 1}}), Numbers({7, 8, 9, 4, 5, 6, 1, 2, 3}));
  EXPECT_EQ(after(square(), {RandomRotation{{90, 90}}}), Numbers({3, 6, 9, 2, 5, 8, 1, 4, 7}));
  EXPECT_EQ(after(square(), {RandomShift{{0.3, 0.3}, {0.6, 0.6}}}),
            Numbers({0, 0, 0, 0, 0, 0, 0, 1, 2}));
  EXPECT_EQ(after(square(), {RandomShear{{45, 45}}}), Numbers({0, 1, 2, 4, 5, 6, 8, 9, 0}));
  EXPECT_TRUE(close(after(square().to(DType::f32), {RandomZoom{{1, 1}}}),
                    {3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7}));
  EXPECT_EQ(after(square(), {RandomShift{{0.3, 0.3}, 0}, RandomRotation{{90, 90}}}),
            Numbers({2, 5, 8, 1, 4, 7, 0, 0, 0}));
}

TEST(Transforms, ValuesChangeByTheirFormulas) {
  const Tensor pair = bytes({1, 2}, {51, 201});
  EXPECT_EQ(after(pair, {RandomBrightness{{1, 1}}}), Numbers({102, 255}));
  EXPECT_EQ(after(pair.to(DType::f32), {RandomBrightness{{1, 1}}}), Numbers({102, 402}));
  EXPECT_EQ(after(pair, {RandomContrast{{-0.8, -0.8}}}), Numbers({111, 141}));
  EXPECT_EQ(after(pair, {RandomGamma{{1, 1}}}), Numbers({10, 158}));
  EXPECT_EQ(after(pair, {RandomHue{0.5}, RandomSaturation{1}}), Numbers({51, 201}));
  EXPECT_TRUE(close(after(pair, {Standardize{}}), {-1, 1}));
  EXPECT_EQ(after(bytes({1, 3}, {7, 7, 7}), {Standardize{}}), Numbers({0, 0, 0}));

  const Tensor red = bytes({1, 1, 3}, {255, 51, 51});
  EXPECT_EQ(after(red, {RandomSaturation{{-1, -1}}}), Numbers({112, 112, 112}));
  EXPECT_EQ(after(red, {RandomHue{{1.0 / 3, 1.0 / 3}}}), Numbers({51, 255, 51}));
  EXPECT_EQ(after(red, {RandomHue{{-1.0 / 6, -1.0 / 6}}}), Numbers({255, 51, 255}));
  EXPECT_TRUE(close(after(red, {Normalize{{0.5, 0.2, 0}, {0.1}}}), {5, 0, 2}));
}

TEST(Transforms, ARandomCropReachesEveryPlaceAndAFlipComesHalfTheTime) {
  std::set<double> corners;
  int flips = 0;
  for (int seed = 0; seed < 400; ++seed) {
    corners.insert(numbers(transform_image(numbered(4, 5), {RandomCrop{3}}, seed))[0]);
    flips += numbers(transform_image(square(), {RandomFlip{}}, seed))[0] == 3 ? 1 : 0;
  }
  EXPECT_EQ(corners, std::set<double>({0, 1, 2, 5, 6, 7}));
  EXPECT_NEAR(flips, 200, 40);
}

TEST(Transforms, ErasingCoversTheShareThatItIsGiven) {
  const RandomErasing erasing{.probability = 1, .area = {0.25, 0.25}, .ratio = {4, 4}, .fill = -1};
  const Tensor image = numbered(20, 20);
  const Numbers erased = after(image, {erasing});
  EXPECT_EQ(std::ranges::count(erased, -1), 100);
  EXPECT_EQ(std::count(std::ranges::find(erased, -1), std::ranges::find(erased, -1) + 100, -1),
            100);
  EXPECT_EQ(numbers(image), numbers(numbered(20, 20)));
}

TEST(Transforms, WithoutASeedRandomCropsAreCentralAndTheRestAreLeftOut) {
  const Tensor image = numbered(3, 7);
  const std::vector<Transform> others = {RandomFlip{1, 1}, RandomRotation{}, RandomBrightness{},
                                         RandomCrop{.padding = 2}, RandomErasing{1}};
  EXPECT_EQ(numbers(transform_image(image, others)), numbers(image));
  EXPECT_EQ(numbers(transform_image(image, {RandomCrop{.size = 1, .padding = 4}})), Numbers({10}));
  EXPECT_EQ(numbers(transform_image(image, {RandomResizedCrop{3}})),
            Numbers({2, 3, 4, 9, 10, 11, 16, 17, 18}));
}

TEST(Transforms, AMaskMovesWithItsImageAndKeepsItsLabels) {
  const std::vector<Transform> transforms = {RandomResizedCrop{{40, 48}},
                                             RandomFlip{0.5, 0.5},
                                             RandomRotation{.degrees = 40, .fill = -1e6},
                                             RandomShear{.fill = -1e6},
                                             RandomErasing{0},
                                             RandomCrop{32, 2, Border::reflect}};
  // The image's two channels hold each pixel's row and column, and the mask holds both in one
  // label.
  Tensor image(DType::f32, {50, 60, 2});
  for (int i = 0; float& value : image.mutable_values<float>()) {
    const std::div_t place = std::div(i / 2, 60);
    value = static_cast<float>(i++ % 2 == 0 ? place.quot : place.rem);
  }
  const NamedTensors sample = {{"x", image}, {"y", numbered(50, 60).to(DType::i32)}};
  for (int seed = 0; seed < 20; ++seed) {
    const NamedTensors moved =
        transform_sample(sample, transforms, seed, {.masks = {"y"}, .mask_fill = -1});
    const Numbers places = numbers(moved.at("x"));
    double largest = 0;
    for (std::size_t i = 0; const std::int32_t label : moved.at("y").values<std::int32_t>()) {
      const double row = places[i++];
      const double column = places[i++];
      if (label == -1) {
        ASSERT_LT(row, 0);
      } else if (row >= 0) {
        const std::div_t own = std::div(label, 60);
        largest = std::max({largest, std::abs(row - own.quot), std::abs(column - own.rem)});
      }
    }
    // Two roundings to the nearest pixel, one of them in pixels up to 1.25 times as large.
    EXPECT_LT(largest, 1.3) << seed;
  }
}

TEST(Transforms, WorkThatIsPutOffGivesWhatEachStepAloneGives) {
  std::mt19937 random(1);
  const auto side = [&] { return static_cast<std::int64_t>(1 + random() % 24); };
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Tensor pixels = random_pixels({side(), side(), 1 + seed % 6}, seed);
    const Tensor image = seed % 5 == 0 ? pixels.to(DType::f32) : pixels;
    std::vector<Transform> transforms;
    Tensor expected = image;
    for (int step = 0; step < 4; ++step) {
      const Size2d within(1 + side() % expected.shape()[0], 1 + side() % expected.shape()[1]);
      const std::vector<Transform> choices = {
          Resize{.size = {side(), side()}, .interpolation = Interpolation(random() % 2)},
          CenterCrop{within}, RandomFlip{1, 0}, RandomFlip{0, 1}, Pad{{1, 0, 0, 2}, Border::edge}};
      transforms.push_back(choices[random() % choices.size()]);
      expected = transform_image(expected, {transforms.back()}, 0);
    }
    // A flip that is joined with a resize adds in the other order, and so may round otherwise.
    EXPECT_LE(largest_difference(transform_image(image, transforms, 0), expected),
              image.dtype() == DType::u8 ? 2 : 1e-3)
        << seed;
  }
}

TEST(Transforms, MistakesAreExplained) {
  const Tensor image(DType::u8, {4, 4, 2});
  EXPECT_ERROR(ArgumentError, after(image, {Resize{}}), "resize: give either size or shorter_side");
  EXPECT_ERROR(ArgumentError, after(image, {Resize{1 << 15}}), "2^28 pixels");
  EXPECT_ERROR(ArgumentError, after(image, {RandomZoom{{0.2, 0.1}}}),
               "lower number must come first");
  EXPECT_ERROR(ArgumentError, after(image, {RandomFlip{2}}), "random_flip: horizontal");
  EXPECT_ERROR(ArgumentError, after(image, {Normalize{{124}, {58}}}), "divide it by 255");
  EXPECT_ERROR(ArgumentError, after(image, {Pad{.fill = 255}}), "fill, for 8-bit pixels");
  EXPECT_ERROR(ArgumentError, after(image, {Standardize{}, RandomGamma{}}), "must come before");
  EXPECT_ERROR(ShapeError, after(image, {Normalize{{0, 0, 0}}}), "3 numbers for images of 2");
  EXPECT_ERROR(ShapeError, after(image, {RandomHue{}}), "these have 2 channels");
  EXPECT_ERROR(ShapeError, after(Tensor(DType::f32, {784}), {RandomFlip{}}), "is f32 [784]");
  EXPECT_ERROR(DataError, after(image, {CenterCrop{5}}),
               "cannot cut [5, 5] out of an image of [4, 4]");
  EXPECT_ERROR(ShapeError,
               transform_sample({{"x", image}, {"y", square()}}, {}, 0, {.masks = {"y"}}),
               "must have the height and width of \"x\"");
}

}  // namespace
}  // namespace covey::test
