#include "covey/covey.h"
#include "support/command.h"
#include "support/expect.h"
#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

constexpr int kShops = 12;

/// Shop n sells n - 6 times its price.
data::Source shops(const data::OpenOptions& options = {.target = {"sold"}, .per = "shop"}) {
  const Numbers prices = numbers(random_floats({50 * kShops}, 1));
  Numbers names;
  Numbers sold;
  for (const double price : prices) {
    names.push_back(static_cast<double>(names.size() % kShops));
    sold.push_back((names.back() - 6) * price);
  }
  return data::from_columns({{"shop", names}, {"price", prices}, {"sold", sold}}, options);
}

Trial line() {
  return {.model = [](const Scope& scope,
                      const Value& x) { return nn::dense(scope / "out", x, {.units = 1}); },
          .optimizer = nn::Sgd{0.1},
          .batch_size = 8,
          .per = {.epochs = 12}};
}

TEST(Groups, EachLearnsItsOwnLineOnAnyWorkersAndThreadsPredictAtOnce) {
  const Folder folder;
  const Model model = fit({line()}, shops(), {.validation = 0.2, .workers = 1}).model();
  fit({line()}, shops(), {.validation = 0.2, .out = folder / "run", .workers = 3});
  const Model stored = load(folder / "run");
  EXPECT_EQ(stored.to_bytes(), model.to_bytes());
  EXPECT_EQ(stored.groups().size(), kShops);
  EXPECT_EQ(stored.groups()[0].status, GroupStatus::own);
  std::vector<double> errors(3);
  on_threads(3, [&](int thread) { errors[thread] = stored.evaluate(shops({})).at("rmse"); });
  EXPECT_TRUE(close(errors, {0, 0, 0}, 1e-3));
  EXPECT_GT(model.common().evaluate(shops({})).at("rmse"), 1);
}

TEST(Groups, AStopAfterTheCommonModelLeavesTheTrialUnfinished) {
  Trial endless = line();
  endless.per.epochs = 1'000'000'000;
  const std::stop_source stop;
  const Results results =
      fit({endless}, shops(),
          {.validation = 0.2, .stop = stop.get_token(), .on_result = [&](const TrialResult&) {
             stop.request_stop();
           }});
  EXPECT_EQ(results[0].status, Status::unfinished);
  EXPECT_EQ(results[0].history.size(), 1);
  EXPECT_EQ(results[0].model().groups().at(0).status, GroupStatus::unfinished);
}

}  // namespace
}  // namespace covey::test
