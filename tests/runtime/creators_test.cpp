#include <algorithm>
#include <cmath>
#include <limits>

#include "base/file.h"
#include "formats/json.h"
#include "support/samples.h"

namespace covey::test {
namespace {

TEST(NewSession, HasItsOwnOptionsWhateverCameBeforeAndElseTheCallers) {
  const Training training;
  const Session earlier(training.graph, {.seed = 1, .threads = 1});
  const SessionCreator creator = new_session({.seed = 0, .threads = 3, .memory_limit = 1 << 20});
  const Session session = creator(training.graph, {.seed = 5, .pool = earlier.pool()});
  EXPECT_EQ(session.pool().workers(), 3);
  EXPECT_EQ(earlier.pool().workers(), 1);
  EXPECT_EQ(session.memory_limit(), 1 << 20);
  EXPECT_EQ(session.device(), Device::cpu());
  EXPECT_TRUE(same_bits(session.weights(), Session(training.graph).weights()));
  EXPECT_TRUE(same_bits(new_session()(training.graph, {.seed = 1}).weights(), earlier.weights()));
  EXPECT_NE(creator(training.graph), session);
  EXPECT_THROW(session.run({{training.loss}}, training.batch(0, 5000)), MemoryLimitError);
  EXPECT_NO_THROW(earlier.run({{training.loss}}, training.batch(0, 5000)));
}

TEST(ReuseSession, HandsBackTheSameOneUntouched) {
  const Training training;
  const Session session(training.graph);
  training.step(session, 0, 1);
  const NamedTensors before = session.weights();
  EXPECT_EQ(reuse_session(session)(training.graph, {.seed = 9}), session);
  EXPECT_TRUE(same_bits(session.weights(), before));
  EXPECT_ERROR(ArgumentError, reuse_session(session)(Graph()), "runs another graph");
  EXPECT_ERROR(
      ArgumentError,
      adapt_session(new_session(), [&](const Session&) { return Session(session); })(Graph()),
      "use reuse_session");
}

TEST(ReuseSession, HasFitTrainThatSessionsVariablesInPlaceForOneTrialAtATime) {
  const Training training(small_model);
  const Session session(training.graph);
  const Trial trial{.model =
                        [](const Scope& scope, const Value& x) {
                          return nn::dense(scope.unique("head"), small_model(scope / "net", x),
                                           {.units = 3});
                        },
                    .optimizer = nn::Adam{0.01}};
  const FitOptions options{.session_creator =
                               adapt_session(reuse_session(session), check_numerics)};
  EXPECT_ERROR(ArgumentError, fit({trial, trial}, banded(60), options),
               "2 trials cannot reuse one session");

  const Variable weight = training.net.variables("hidden/weight")[0];
  const Results first = fit({trial}, banded(600), options);
  EXPECT_EQ(numbers(first[0].model().weights().at(weight.name())), numbers(session.get(weight)));
  const Results second = fit({trial}, banded(600), options);
  EXPECT_LT(second[0].metrics.at("train_loss"), first[0].metrics.at("train_loss") / 2);
  EXPECT_NE(numbers(first[0].model().weights().at(weight.name())), numbers(session.get(weight)));
  EXPECT_EQ(second[0].model().weights().count("head_0/weight"), 1U);
  EXPECT_EQ(second[0].model().summary(), first[0].model().summary());
}

TEST(CheckNumerics, NamesTheFirstOpToYieldNanOrInfinityAndChangesNothing) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {2});
  const Variable steps = graph.scope().variable("steps", {}, nn::zeros());
  const Value y = nn::layer(graph.scope("mine"), "mine", [&] { return tanh(exp(sqrt(x))); });
  const Session plain(graph);
  const Session checked = check_numerics(plain);
  const auto run = [&](const Session& session, const Value& output, double value) {
    return session.run({{output}, {{{{steps, steps + 1}}}}}, {{x, floats({2}, {1, value})}});
  };
  EXPECT_ERROR(DivergenceError, run(checked, y, -1),
               "mine: sqrt: this is the first op to yield NaN, at element 1 of shape [2]; its "
               "inputs are finite");
  EXPECT_ERROR(DivergenceError, run(checked, y, 1e6),
               "mine: exp: this is the first op to yield infinity");
  EXPECT_ERROR(DivergenceError, run(checked, y, std::nan("")), "input \"x\" is not finite");
  EXPECT_ERROR(DivergenceError, run(checked, gradients(sum(y), {x})[0], 0),
               "mine (gradient): divide");
  EXPECT_EQ(plain.get(steps).item(), 0);
  const Value masked = select(x > 1, -std::numeric_limits<double>::infinity(), x);
  EXPECT_EQ(numbers(checked.run({{softmax(masked)}}, {{x, floats({2}, {0, 5})}})[0]),
            (Numbers{1, 0}));
  EXPECT_ERROR(DivergenceError, run(checked, masked * 0, 5),
               "multiply: this is the first op to yield NaN");
  run(plain, y, -1);
  EXPECT_EQ(checked.get(steps).item(), 1);
}

TEST(AdaptSession, ChecksAndProfilesEachTrialOfFitWithoutChangingABit) {
  const std::vector<Trial> trials = {
      {.model = convolutional_model, .seed = 1},
      {.model = convolutional_model, .optimizer = nn::Adam{.beta1 = 0}, .seed = 2},
      {.model = small_model, .optimizer = nn::Sgd{1e30}}};
  const Profiler profiler;
  const Results plain = fit(trials, banded(100));
  const Results adapted = fit(
      trials, banded(100),
      {.session_creator = adapt_session(adapt_session(new_session(), check_numerics), profiler)});
  for (const int i : {0, 1})
    EXPECT_TRUE(same_bits(adapted[i].model().weights(), plain[i].model().weights()));
  EXPECT_TRUE(contains(adapted[2].error, "out: matmul: this is the first op to yield"));
  const std::vector<OpTime> times = profiler.times();
  EXPECT_EQ(std::ranges::find(times, "max_pool", &OpTime::ops)->calls, 2 * 4);
}

TEST(Profiler, GivesATableAndATraceOfTheRunsThroughItsHandle) {
  const Folder folder;
  const Training training(small_model);
  const Session session(training.graph);
  const Profiler profiler({.trace_limit = 5});
  training.step(profiler(session), 0, 1);
  profiler.reset();
  training.step(profiler(session), 0, 3);
  training.step(session, 0, 1);
  const std::vector<OpTime> times = profiler.times();
  EXPECT_TRUE(std::ranges::is_sorted(times, std::greater(), &OpTime::seconds));
  const auto fused = std::ranges::find_if(
      times, [](const OpTime& time) { return time.ops.starts_with("matmul+add+relu"); });
  ASSERT_NE(fused, times.end());
  EXPECT_EQ(fused->layer, "net/hidden");
  EXPECT_EQ(fused->calls, 3);
  EXPECT_TRUE(contains(profiler.table(), "net/hidden (gradient)"));

  profiler.save_trace(folder / "trace.json");
  const formats::Json events =
      formats::Json::parse(read_file(folder / "trace.json")).at("traceEvents");
  ASSERT_EQ(events.size(), 5U);
  EXPECT_EQ(events[0].at("ph"), "X");
  EXPECT_GE(events[1].at("ts").get<double>(),
            events[0].at("ts").get<double>() + events[0].at("dur").get<double>() - 1e-3);

  const Profiler unfused({.fuse = false});
  training.step(unfused(session), 0, 1);
  EXPECT_EQ(unfused.table().find('+'), std::string::npos);
}

}  // namespace
}  // namespace covey::test
