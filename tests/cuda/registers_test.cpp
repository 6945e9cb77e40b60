// The real NVRTC's word on the kernels of the benchmarks' workloads, at their real sizes.

#include <regex>

#include "backend/cuda/cuda_plan.h"
#include "cuda/card.h"
#include "runtime/binding.h"

namespace covey::test {
namespace {

/// What ptxas says of each kernel of a run. The emulator's NVRTC answers for sm_80 and sm_90.
std::string report_on(const Signature& signature, std::int64_t trials = 1) {
  const Device device = card();
  const cuda::CommandList list(bind_shapes(signature, *backend_of(device)).program, {}, trials);
  return static_cast<const cuda::Context&>(*device.memory())
      .nvrtc()
      .report_on(cuda::ModuleSource(list.commands(true), true).text());
}

void expect_no_spills(const std::string& report) {
  const std::regex spill(R"((\d+) bytes spill (stores|loads))");
  const std::sregex_iterator first(report.begin(), report.end(), spill);
  EXPECT_NE(first, std::sregex_iterator()) << report;
  for (auto found = first; found != std::sregex_iterator(); ++found)
    ASSERT_EQ((*found)[1], "0") << report;
}

struct Workload {
  std::string name;
  ModelFunction body;
  DType dtype;
  Shape batch;
  std::int64_t trials = 1;
  bool trains = true;
};

Value hidden_layer(const Scope& scope, const Value& x, std::int64_t units) {
  return nn::dropout(scope / "drop",
                     nn::dense(scope / "hidden", flatten(x), {units, Activation::relu}));
}

Value pooled_convolution(const Scope& scope, const Value& x, std::int64_t filters) {
  return nn::max_pool(
      scope / "pool",
      nn::conv2d(scope / "conv", x,
                 {.filters = filters, .kernel = 5, .activation = Activation::relu}));
}

std::vector<Workload> workloads() {
  return {{"small",
           [](const Scope& scope, const Value& x) { return hidden_layer(scope, x, 128); },
           DType::u8,
           {32, 28, 28},
           256},
          {"mlp",
           [](const Scope& scope, const Value& x) {
             return hidden_layer(scope / "b", hidden_layer(scope / "a", x, 800), 800);
           },
           DType::u8,
           {128, 28, 28}},
          {"cnn",
           [](const Scope& scope, const Value& x) {
             return hidden_layer(
                 scope, pooled_convolution(scope / "b", pooled_convolution(scope / "a", x, 32), 64),
                 256);
           },
           DType::u8,
           {128, 28, 28, 1},
           16},
          {"resnet20",
           [](const Scope& scope, const Value& x) {
             return models::resnet20(scope, x, {.end_with = "global_pool"});
           },
           DType::f32,
           {128, 32, 32, 3}},
          {"lstm",
           [](const Scope& scope, const Value& x) {
             return nn::lstm(scope / "lstm", nn::embedding(scope / "embed", x, {10'000, 128}),
                             {.units = 256})
                 .output;
           },
           DType::i32,
           {64, 50}},
          {"predict",
           [](const Scope& scope, const Value& x) { return models::resnet18(scope, x); },
           DType::f32,
           {32, 224, 224, 3},
           1,
           false}};
}

class CudaWorkload : public testing::TestWithParam<Workload> {};

TEST_P(CudaWorkload, SpillsNoRegister) {
  const auto& [name, body, dtype, batch, trials, trains] = GetParam();
  const Graph graph;
  const Value x = graph.input("x", dtype, batch);
  const Value y = graph.input("y", DType::i32, {batch[0]});
  const Scope net = graph.scope("net");
  const Value features =
      body(trains ? net.training() : net, dtype == DType::u8 ? cast(x, DType::f32) / 255 : x);
  const Value logits = nn::dense(net / "out", features, {.units = 10});
  const Value loss = nn::cross_entropy(logits, y);
  RunRequest request{nn::accuracy(logits, y).values};
  request.outputs.push_back(loss);
  if (trains)
    request.updates = {nn::minimize(graph.scope("adam"), nn::Adam{}, loss, net.parameters())};
  Signature signature;
  signature.add_request(graph.state(), request);
  for (const Value& input : {x, y}) signature.add_input(graph.state(), input, input.shape());
  expect_no_spills(report_on(signature, trials));
}

INSTANTIATE_TEST_SUITE_P(Cuda, CudaWorkload, testing::ValuesIn(workloads()),
                         [](const auto& each) { return each.param.name; });

TEST(CudaKernels, CompileForArraysOfMoreThanTwoBillionElements) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {3000, 512, 512, 8});
  const Value ids = graph.input("ids", DType::i32, {5});
  const Scope net = graph.scope("net").training();
  const Value pooled = nn::batch_norm(net / "norm", pooled_convolution(net, x, 8));
  const Value steps =
      nn::gru(net / "gru", reshape(gather(pooled, ids), {5, 2, kAny}), {.units = 2}).output;
  Signature signature;
  signature.add_request(graph.state(), {gradients(sum(log_softmax(steps)), {x})});
  for (const Value& input : {x, ids}) signature.add_input(graph.state(), input, input.shape());
  EXPECT_TRUE(contains(report_on(signature), "registers"));
}

}  // namespace
}  // namespace covey::test
