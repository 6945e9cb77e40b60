#include "base/score_text.h"

#include <gtest/gtest.h>

#include <limits>

#include "base/wording.h"

namespace covey::test {
namespace {

std::string spread_text(double mean, double deviation) {
  const auto [mean_text, deviation_text] = format_spread(mean, deviation);
  return mean_text + " +- " + deviation_text;
}

TEST(ScoreText, GivesFiveDigitsFromTenUpAndFourDecimalsBelow) {
  EXPECT_EQ(format_score(0), "0.0000");
  EXPECT_EQ(format_score(0.0012345678), "0.001235");
  EXPECT_EQ(format_score(0.93123), "0.9312");
  EXPECT_EQ(format_score(9.5), "9.5000");
  EXPECT_EQ(format_score(12.3456), "12.346");
  EXPECT_EQ(format_score(99.9999), "100.00");
  EXPECT_EQ(format_score(-1234.56), "-1234.6");
  EXPECT_EQ(format_score(24898.61), "24899");
  EXPECT_EQ(format_score(123456.7), "123457");
  EXPECT_EQ(format_score(12345678), "1.2346e+07");
}

TEST(ScoreText, EndsAMeanWhereTwoDigitsOfItsDeviationEnd) {
  EXPECT_EQ(spread_text(0.93123, 0.01234), "0.931 +- 0.012");
  EXPECT_EQ(spread_text(0.93123, 0.00996), "0.931 +- 0.010");
  EXPECT_EQ(spread_text(24898.61, 1234.5), "24900 +- 1200");
  EXPECT_EQ(spread_text(-24898.61, 3.21), "-24898.6 +- 3.2");
  EXPECT_EQ(spread_text(-0.001, 2.5), "0.0 +- 2.5");
  EXPECT_EQ(spread_text(12345678, 456789), "1.235e+07 +- 4.6e+05");
  EXPECT_EQ(spread_text(1.2342e-6, 2.1e-8), "1.234e-06 +- 2.1e-08");
  EXPECT_EQ(spread_text(3, 5e9), "0 +- 5.0e+09");
}

TEST(ScoreText, TakesNoPlaceFromADeviationThatIsZeroNegligibleOrNotFinite) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_EQ(spread_text(0.93123, 0), "0.9312 +- 0");
  EXPECT_EQ(spread_text(0, 0), "0.0000 +- 0");
  EXPECT_EQ(spread_text(0.93123, 1.1e-16), "0.9312 +- 1.1e-16");
  EXPECT_EQ(spread_text(0.93123, kNan), "0.9312 +- nan");
  EXPECT_EQ(spread_text(kNan, kNan), "nan +- nan");
  EXPECT_EQ(spread_text(1, std::numeric_limits<double>::infinity()), "1.0000 +- inf");
}

}  // namespace
}  // namespace covey::test
