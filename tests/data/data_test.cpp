#include <algorithm>
#include <numeric>
#include <set>

#include "data/feed.h"
#include "data/sample_reader.h"
#include "support/samples.h"

namespace covey::test {
namespace {

TEST(Open, FindsIdxLabelsByTheUsualNamings) {
  const NamedTensors arrays = banded_images(4);
  for (const auto& [images, labels] :
       {std::pair{"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},
        {"t10k-images.idx3-ubyte", "t10k-labels.idx1-ubyte"},
        {"images.gz", "labels"}}) {
    const Folder folder;
    folder.write(labels, idx_bytes(arrays.at("y")));
    const data::Source source = data::open(folder.write(images, idx_bytes(arrays.at("x"))));
    EXPECT_EQ(source.format(), "idx");
    EXPECT_EQ(data::describe_fields(source.fields()), "x u8 [6, 6, 1], y i32 []");
    EXPECT_EQ(numbers(source.read(1, 3).at("y")), (Numbers{1, 2, 0}));
    EXPECT_EQ(numbers(source.read(0, 4).at("x")), numbers(arrays.at("x")));
  }
}

TEST(Open, ReadsDebiansFashionMnist) {
  const data::Source source = data::open(std::string(kFashionMnist) + "/t10k-images-idx3-ubyte.gz");
  EXPECT_EQ(source.size(), 10000);
  EXPECT_EQ(numbers(source.read(0, 6).at("y")), (Numbers{9, 2, 1, 1, 6, 1}));
  EXPECT_EQ(data::balanced_class_weights(source), Numbers(10, 1));
}

TEST(Open, GoesByContentsAndKnowsTheUsualNamesOfArrays) {
  const Folder folder;
  const data::Source source = data::open(folder.write_npz(
      "data.bin", {{"arr_0", Tensor(DType::f64, {2, 3})}, {"arr_1", Tensor(DType::i64, {2})}}));
  EXPECT_EQ(source.format(), "npz");
  EXPECT_EQ(data::describe_fields(source.fields()), "x f32 [3], y i32 []");
}

TEST(Open, ExplainsWhatItCannotUse) {
  const Folder folder;
  EXPECT_ERROR(FileError, data::open(folder / "absent"), "absent: there is no such file");
  EXPECT_ERROR(DataError, data::open(folder.write("empty", "")), "empty: the file is empty");
  EXPECT_ERROR(DataError, data::open(folder.write("text", std::string(9, '\1'))),
               "text: this is not a data set");
  EXPECT_ERROR(DataError,
               data::open(folder.write_npz(
                   "a.npz", {{"x", Tensor(DType::f32, {2})}, {"y", Tensor(DType::f32, {3})}})),
               "\"x\" has 2 samples, but \"y\" has 3");
  EXPECT_ERROR(DataError,
               data::open(folder.write_npz("b.npz", {{"x", Tensor(DType::f32, {0, 2})}})),
               "it is empty");
  folder.write("labels", idx_bytes(Tensor(DType::u8, {3})));
  EXPECT_ERROR(DataError,
               data::open(folder.write("images", idx_bytes(Tensor(DType::u8, {2, 2, 2})))),
               "has 3 labels for the 2 images");
}

/// Each sample's "x" starts with its index, plus `offset`.
data::Source numbered(const std::vector<std::int32_t>& labels, std::int64_t width = 1,
                      int offset = 0) {
  Tensor x(DType::i32, {std::ssize(labels), width});
  for (int i = 0; i < std::ssize(labels); ++i)
    x.mutable_values<std::int32_t>()[i * width] = i + offset;
  return data::from_arrays(x, Tensor({std::ssize(labels)}, labels));
}

Numbers column(const data::Source& source, const std::string& field) {
  return numbers(source.read(0, source.size()).at(field));
}

TEST(Split, GivesEachClassItsShareAndLosesNoSample) {
  std::vector<std::int32_t> labels(101, 0);
  std::fill_n(labels.begin(), 20, 1);
  labels.back() = 2;
  const data::Split parts = data::split(numbered(labels), 0.25);
  const Numbers held_out = column(parts.validation, "y");
  EXPECT_EQ(std::ranges::count(held_out, 0), 20);
  EXPECT_EQ(std::ranges::count(held_out, 1), 5);
  EXPECT_EQ(std::ranges::count(held_out, 2), 0);
  Numbers all;
  std::ranges::merge(column(parts.train, "x"), column(parts.validation, "x"),
                     std::back_inserter(all));
  EXPECT_EQ(all, column(numbered(labels), "x"));
  EXPECT_NE(column(data::split(numbered(labels), 0.25, {.seed = 1}).validation, "x"),
            column(parts.validation, "x"));
}

TEST(Split, IsRandomForIntegersThatAreNoClasses) {
  std::vector<std::int32_t> prices(50);
  std::iota(prices.begin(), prices.end(), 1000);
  EXPECT_EQ(data::split(numbered(prices), 0.2).validation.size(), 10);
  EXPECT_ERROR(ArgumentError, data::split(numbered(prices), 0.001), "leaves none for validation");
  EXPECT_ERROR(ArgumentError, data::split(numbered(prices), 1), "must be above 0 and below 1");
}

TEST(BalancedClassWeights, AreTheSameForLabelsAndForOneHotRows) {
  const Tensor x(DType::f32, {4, 1});
  for (const Tensor& y : {Tensor({4}, {0, 1, 1, 1}), Tensor({4, 2}, {1, 0, 0, 1, 0, 1, 0, 1})}) {
    EXPECT_TRUE(close(data::balanced_class_weights(data::from_arrays(x, y)), {2, 2.0 / 3}));
  }
}

/// The indices that a reader with this batch size sees in two epochs of 100 + 10 samples.
std::vector<int> stream(std::int64_t width, std::int64_t batch, std::int64_t seed = 0) {
  const data::Source train = numbered(std::vector(100, 0), width);
  data::Feed feed({train, numbered(std::vector(10, 0), width, 100), seed}, 2, batch,
                  data::reading_stage(train));
  std::vector<int> seen;
  while (seen.size() < 220) {
    std::vector<data::Feed::Chunk> chunks;
    while (const auto chunk = feed.claim(std::ssize(seen))) chunks.push_back(*chunk);
    std::for_each(chunks.rbegin(), chunks.rend(), [&](const data::Feed::Chunk& chunk) {
      feed.fill(chunk);
      feed.complete(chunk);
    });
    const std::int64_t count = std::min(batch, 220 - std::ssize(seen));
    EXPECT_GE(feed.ready(), std::ssize(seen) + count);
    const std::byte* batch_of_x = feed.view(std::ssize(seen), 0);
    for (std::int64_t row = 0; row < count; ++row)
      seen.push_back(reinterpret_cast<const int*>(batch_of_x)[row * width]);
  }
  return seen;
}

TEST(Feed, GivesEachSampleOnceAnEpochInANewOrderAndThenValidationInOrder) {
  const std::vector<int> seen = stream(1, 1);
  for (const auto start : {seen.begin(), seen.begin() + 110}) {
    EXPECT_EQ(std::set(start, start + 110).size(), 110U);
    EXPECT_EQ(std::vector(start + 100, start + 103), (std::vector{100, 101, 102}));
  }
  EXPECT_FALSE(std::equal(seen.begin(), seen.begin() + 100, seen.begin() + 110));
  EXPECT_NE(stream(1, 1, 1), seen);
}

TEST(Feed, HasTheSameOrderWhenItsWindowIsSmallAndWraps) {
  for (const std::int64_t batch : {1, 7, 40}) EXPECT_EQ(stream(100'000, batch), stream(1, 1));
}

}  // namespace
}  // namespace covey::test
