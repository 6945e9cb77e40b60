// What Covey writes for itself reads back as it was, on seeded random documents.

#include <algorithm>
#include <cmath>
#include <random>

#include "config/toml.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using config::Item;

std::string random_text(std::mt19937& random) {
  const std::vector<std::string> pieces = {"a",  "B",  "_",  ".", " ", "\"", "'",
                                           "\\", "\n", "\t", "#", "=", "é",  "\x01"};
  std::string text;
  for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

Item random_table(std::mt19937& random, int depth);

Item random_item(std::mt19937& random, int depth) {
  switch (random() % (depth > 0 ? 6 : 4)) {
    case 0: return {random() % 2 == 0};
    case 1: return {static_cast<std::int64_t>(random()) - 2'000'000'000};
    case 2:
      return {std::ldexp(static_cast<double>(random() % 2000) - 1000,
                         static_cast<int>(random() % 200) - 100)};
    case 3: return {random_text(random)};
    case 4: return {config::Array{random_item(random, depth - 1), random_item(random, depth - 1)}};
    default: return random_table(random, depth - 1);
  }
}

Item random_table(std::mt19937& random, int depth) {
  Item table{config::Table()};
  for (auto count = random() % 5; count > 0; --count)
    put(table, random_text(random), random_item(random, depth));
  return table;
}

/// Whatever the order of a table's keys.
bool are_equal(Item& a, Item& b) {
  return a.value.index() == b.value.index() &&
         std::visit(
             [&]<class T>(T& own) {
               T& other = *b.as<T>();
               if constexpr (std::is_same_v<T, config::Table>) {
                 return own.size() == other.size() &&
                        std::ranges::all_of(own, [&](config::Entry& entry) {
                          return find(b, entry.key) != nullptr &&
                                 are_equal(entry.item, *find(b, entry.key));
                        });
               } else if constexpr (std::is_same_v<T, config::Array>) {
                 return std::ranges::equal(own, other, are_equal);
               } else {
                 return own == other;
               }
             },
             a.value);
}

TEST(RoundTrip, OfAConfig) {
  const Folder folder;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Item written = random_table(random, 3);
    const std::string text = config::write_toml(written);
    Item read = config::read_toml(folder.write("a.toml", text));
    ASSERT_TRUE(are_equal(written, read)) << text;
  }
}

TEST(RoundTrip, OfAModel) {
  const Tensor x = banded_images(3).at("x");
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto model = [seed](const Scope& scope, Value y) {
      std::mt19937 random(seed);
      for (int depth = 0; depth < 3; ++depth) {
        const auto activation = static_cast<Activation>(random() % 9);
        y = random() % 2 == 0
                ? nn::batch_norm(scope.unique("norm"), y, {.activation = activation})
                : nn::conv2d(scope.unique("conv"), y,
                             {.filters = 2, .stride = 1 + depth % 2, .activation = activation});
      }
      return small_model(scope, y);
    };
    const Model trained =
        fit({{.model = model}}, data::transform(banded(6), {data::Resize{5 + seed}}))[0].model();
    const Model read = Model::from_bytes(trained.to_bytes());
    EXPECT_TRUE(read.to_bytes() == trained.to_bytes());
    EXPECT_EQ(numbers(read.predict(x)), numbers(trained.predict(x)));
  }
}

}  // namespace
}  // namespace covey::test
