#include <cmath>

#include "base/wording.h"
#include "support/expect.h"

namespace covey::test {
namespace {

TEST(Shape, CountsAxesFromEitherEnd) {
  const Shape shape{kAny, 3, 4};
  EXPECT_EQ(shape[-1], 4);
  EXPECT_EQ(shape.size(), kAny);
  EXPECT_EQ(shape.slice(1).size(), 12);
  EXPECT_EQ(to_string(shape.with(1, 5).joined({2})), "[?, 5, 4, 2]");
  EXPECT_ERROR(ShapeError, shape[3], "shape [?, 3, 4] has no axis 3");
}

TEST(Shape, RefusesWhatIsPastItsLimits) {
  EXPECT_ERROR(ShapeError, Shape(std::vector<std::int64_t>(9, 1)), "limited to 8 axes");
  EXPECT_ERROR(ShapeError, Shape({-2}), "size -2");
  EXPECT_ERROR(MemoryLimitError, Shape({1LL << 40, 0, 1LL << 40}), "2^56");
}

TEST(Tensor, ViewsShareElementsAndClonesDoNot) {
  Tensor whole({3, 2}, {1, 2, 3, 4, 5, 6});
  const Tensor rows = whole.rows(1, 2).reshape({4});
  const Tensor copy = whole.clone();
  whole.mutable_values<std::int32_t>()[2] = 9;
  whole = Tensor();
  EXPECT_EQ(numbers(rows), (Numbers{9, 4, 5, 6}));
  EXPECT_EQ(numbers(copy), (Numbers{1, 2, 3, 4, 5, 6}));
}

TEST(Tensor, ConvertsOnlyWhatTheNewTypeHolds) {
  EXPECT_EQ(numbers(Tensor({2}, {0.0, 255.0}).to(DType::u8)), (Numbers{0, 255}));
  EXPECT_ERROR(DataError, Tensor({2}, {0, 256}).to(DType::u8), "element 1 is 256");
  EXPECT_ERROR(DataError, Tensor::scalar(0.5).to(DType::i32), "0.5");
  EXPECT_ERROR(DataError, Tensor::scalar(std::nan("")).to(DType::i32), "nan");
  EXPECT_ERROR(DataError, Tensor::scalar(std::int64_t{1} << 31).to(DType::i32), "2147483648");
  EXPECT_ERROR(DataError, Tensor::scalar(2).to(DType::boolean), "boolean cannot hold");
}

TEST(Tensor, ExplainsMisuse) {
  const Tensor tensor(DType::f32, {2, 3});
  EXPECT_ERROR(ShapeError, tensor.values<std::int32_t>(), "holds f32, not i32");
  EXPECT_ERROR(ShapeError, tensor.item(), "one element");
  EXPECT_ERROR(ShapeError, tensor.rows(1, 2), "does not have 2 rows");
  EXPECT_ERROR(ShapeError, tensor.reshape({5}), "cannot reshape [2, 3] to [5]");
  EXPECT_ERROR(ShapeError, Tensor({3}, {1, 2}), "takes 3 values");
  EXPECT_ERROR(ShapeError, Tensor(DType::f32, {kAny}), "needs every size");
}

TEST(Wording, SuggestsTheNearestWordOrListsThemAll) {
  const std::vector<std::string> known = {"units", "epochs", "learning_rate"};
  EXPECT_EQ(suggest("unit", known), "did you mean \"units\"?");
  EXPECT_EQ(suggest("EPOHCS", known), "did you mean \"epochs\"?");
  EXPECT_EQ(suggest("rate", known), "did you mean \"learning_rate\"?");
  EXPECT_EQ(suggest("colour", known), "expected one of units, epochs, learning_rate");
}

TEST(Wording, WritesNumbersForPeople) {
  EXPECT_EQ(with_commas(-123456), "-123,456");
  EXPECT_EQ(count_of(1000000, "row"), "1,000,000 rows");
  EXPECT_EQ(describe_bytes(1.5e9), "1.5 GB");
}

}  // namespace
}  // namespace covey::test
