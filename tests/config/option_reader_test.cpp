#include "config/option_reader.h"

#include "config/toml.h"
#include "support/samples.h"

namespace covey::test {
namespace {

/// A struct that only its table makes known.
struct Brew {
  std::int64_t cups = 0;
  double strength = 0.5;
  nn::Optimizer stirring = nn::Sgd();
  double steeping = 0;
  int secret = 7;
};

constexpr auto options_of(Of<Brew>) {
  return std::tuple(Option{"cups", &Brew::cups, kCount, kRequired},
                    Option{"strength", &Brew::strength, kZeroToOne},
                    Option{"stirring", &Brew::stirring},
                    Option{"steeping", &Brew::steeping, kPositive, kOptional | kSeconds},
                    Option{"secret", &Brew::secret, kNoKey});
}

std::pair<Brew, std::string> read_brew(const std::string& text) {
  config::Item table = config::parse_value(text, "a.toml:1");
  config::Section section(table, "in [brew]");
  Brew brew;
  config::read_options(section, brew);
  section.finish();
  return {brew, config::inline_text(table)};
}

TEST(OptionTable, GivesAConfigItsKeysAndItsWrittenDefaults) {
  const auto [brew, written] = read_brew(R"({ cups = 2, steeping = "3 min", learning_rate = 2 })");
  EXPECT_EQ(brew.cups, 2);
  EXPECT_EQ(brew.steeping, 180);
  EXPECT_EQ(std::get<nn::Sgd>(brew.stirring).learning_rate, 2);
  EXPECT_EQ(written,
            R"({ cups = 2, steeping = "3 min", learning_rate = 2, strength = 0.5, stirring = )"
            R"({ type = "sgd", momentum = 0.0, nesterov = false }, weight_decay = 0.0 })");
}

TEST(OptionTable, GivesAConfigItsMessages) {
  EXPECT_ERROR(ArgumentError, read_brew("{}"), R"(the key "cups" is missing in [brew])");
  EXPECT_ERROR(ArgumentError, read_brew("{ cup = 1 }"), R"(did you mean "cups"?)");
  EXPECT_ERROR(ArgumentError, read_brew("{ cups = 1, secret = 1 }"), R"(unknown key "secret")");
  EXPECT_ERROR(ArgumentError, read_brew("{ cups = 1, strength = 2 }"),
               "a.toml:1: strength in [brew]");
  EXPECT_ERROR(ArgumentError, read_brew("{ cups = 1, stirring = { momentum = 1 } }"),
               "momentum in brew.stirring");
}

TEST(OptionTable, ChecksBoundsButNotOfWhatIsUnset) {
  check_bounds(Brew{.cups = 1});
  EXPECT_ERROR(ArgumentError, check_bounds(Brew{.cups = 1, .steeping = -1}), "steeping");
  EXPECT_ERROR(ArgumentError, check_bounds(Brew{.cups = 1, .strength = NAN}), "strength");
}

}  // namespace
}  // namespace covey::test
