// Trains six networks at once on Fashion-MNIST, and saves and tests the best.

#include <covey/covey.h>

#include <iostream>

using namespace covey;

namespace {

Value mlp(const Scope& scope, Value x, std::int64_t units) {
  x = nn::dense(scope / "hidden", flatten(x), {.units = units, .activation = Activation::relu});
  x = nn::dropout(scope / "drop", x, {.rate = 0.2});
  return nn::dense(scope / "out", x, {.units = 10});
}

}  // namespace

int main() try {
  const std::filesystem::path folder = "/usr/share/datasets/fashion-mnist";
  std::vector<Trial> trials;
  for (const std::int64_t units : {64, 128}) {
    for (const double rate : {3e-4, 1e-3, 3e-3}) {
      trials.push_back(
          {.model = [=](const Scope& scope, const Value& x) { return mlp(scope, x, units); },
           .optimizer = nn::Adam{.learning_rate = rate},
           .epochs = 2,
           .settings = {{"units", units}, {"learning_rate", rate}}});
    }
  }

  const Results results =
      fit(trials, data::open(folder / "train-images-idx3-ubyte.gz"), {.validation = 0.1});
  std::cout << to_string(results);

  results.best().model().save("best-model");
  const Metrics scores =
      Model::load("best-model").evaluate(data::open(folder / "t10k-images-idx3-ubyte.gz"));
  std::cout << "test accuracy: " << scores.at("accuracy") << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
