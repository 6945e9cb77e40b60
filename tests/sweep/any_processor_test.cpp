// Runs from raw files to weights, whose checksums are the same on every processor and with every
// compiler. A change to how anything rounds changes them: then put in those that this test prints,
// and run `scripts/test full` to see that the others agree.

#include <fmt/format.h>
#include <hwy/targets.h>

#include <cstdlib>

#include "base/checksum.h"
#include "base/file.h"
#include "base/random.h"
#include "support/command.h"
#include "support/pictures.h"

namespace covey::test {
namespace {

struct Recipe {
  std::string name;
  std::string config;
  std::uint32_t checksum;
};

void PrintTo(const Recipe& recipe, std::ostream* stream) { *stream << recipe.name; }

constexpr const char* kTable = R"(
[data]
train = "table.csv"
ignore = "words"
validation = 0.2
)";

constexpr const char* kText = R"(
[data]
train = "table.csv"
text = "words"
target = "kind"
validation = 0.2
)";

std::vector<Recipe> recipes() {
  return {{"dense", kTable + std::string(R"(
target = "price"
numbers = ["clipped", "rank", { type = "bins", count = 5 }]
[model]
layers = [
  { type = "dense", units = 128, activation = "relu" }, { type = "dropout", rate = 0.5 },
  { type = "dense", units = 70, activation = "gelu" }, { type = "gaussian_noise" }, { type = "rms_norm" },
  { type = "dense", units = 37, activation = "softplus" }, { type = "dense", units = 21, activation = "elu" },
  { type = "dense", units = "outputs" },
]
[train]
loss = "huber"
optimizer = "adamw"
weight_decay = 0.01
clip_norm = 0.5
average_weights = 0.9
schedule = { type = "cosine", steps = 9, warmup_steps = 2 }
)"),
           0x1e84e254},
          {"convolutional", R"(
[data]
train = "pictures"
validation = 0.2
augment = [
  { type = "random_resized_crop", size = 12, interpolation = "bicubic" }, "random_flip", "random_rotation",
  "random_shear", "random_zoom", "random_contrast", "random_saturation", "random_hue", "random_gamma",
  "random_erasing", "standardize",
]
[model]
layers = [
  { type = "conv2d", filters = 18 }, { type = "batch_norm", activation = "relu" },
  { type = "conv2d", filters = 18, activation = "silu" },
  { type = "conv2d", filters = 18, groups = 18 }, { type = "group_norm", groups = 3 },
  { type = "conv2d", filters = 10, groups = 2, stride = 2, activation = "tanh" }, { type = "max_pool" },
  { type = "conv2d", filters = 20, kernel = 1 }, { type = "global_average_pool" },
  { type = "dense", units = "outputs" },
]
[train]
batch_size = 16
mixup = 0.4
optimizer = { type = "sgd", momentum = 0.9 }
schedule = { type = "one_cycle", steps = 6 }
)",
           0x495ae892},
          {"recurrent", kText + std::string(R"(
[model]
layers = [
  { type = "embedding", units = 19 }, { type = "conv1d", filters = 19, activation = "sigmoid" },
  { type = "lstm", units = 21, bidirectional = true, all_steps = true }, { type = "gru", units = 17 },
  { type = "dense", units = "outputs" },
]
[train]
optimizer = "rmsprop"
loss = { type = "focal", gamma = 1.5 }
schedule = { type = "step", steps = 2, factor = 0.7 }
)"),
           0x0158e707},
          {"transformer", kText + std::string(R"(
[model]
layers = [
  { type = "embedding", units = 36 }, { type = "positional_encoding" },
  { type = "transformer", heads = 2, dropout = 0.1 }, { type = "transformer", heads = 3, causal = true },
  { type = "masked_average_pool" }, { type = "dense", units = "outputs" },
]
[train]
shards = 3
clip_norm = 0.5
loss = { type = "cross_entropy", label_smoothing = 0.1 }
)"),
           0xd1f161a2},
          {"search", kTable + std::string(R"(
target = "kind"
[model]
layers = [{ type = "dense", name = "hidden", units = 8, activation = "relu" }, { type = "dense", units = "outputs" }]
[sweep]
sampler = "tpe"
metric = "loss"
trials = 6
round_size = 2
[sweep.random]
"train.learning_rate" = { type = "log_uniform", low = 1e-4, high = 0.1 }
"model.layers.hidden.units" = { type = "integer", low = 4, high = 40 }
)"),
           0x813ea543}};
}

/// Those with a fused multiply-add.
std::vector<std::int64_t> instruction_sets() {
  std::vector<std::int64_t> sets = hwy::SupportedAndGeneratedTargets();
  std::erase_if(
      sets, [](std::int64_t set) { return set != HWY_AVX3 && set != HWY_AVX2 && set != HWY_NEON; });
  return sets;
}

class AnyProcessor : public CommandTest, public testing::WithParamInterface<Recipe> {
 protected:
  AnyProcessor() {
    std::uint64_t count = 0;
    const auto next = [&](std::uint32_t end) { return philox(count++, 0, 0)[0] % end; };
    std::string table = "size,day,kind,price,words\n";
    for (int row = 0; row < 100; ++row) {
      const std::array draws = {next(900),     next(100), 1 + next(9),
                                10 + next(18), next(19),  next(5000)};
      table += fmt::format("{}.{},2024-0{}-{},k{},{}.5,", draws[0], draws[1], draws[2], draws[3],
                           draws[4], draws[5]);
      for (std::uint32_t left = 1 + next(36); left > 0; --left)
        table += fmt::format("w{} ", next(30));
      table += '\n';
    }
    folder.write("table.csv", table);
    for (int picture = 0; picture < 40; ++picture) {
      Tensor pixels(DType::u8, {17 + picture % 5, 29, 3});
      for (std::uint8_t& value : pixels.mutable_values<std::uint8_t>()) value = next(256);
      make_folder(folder / fmt::format("pictures/{}", picture % 3));
      folder.write(fmt::format("pictures/{}/{}.jpg", picture % 3, picture), jpeg_bytes(pixels));
    }
    folder.write("run.toml", GetParam().config);
  }

  ~AnyProcessor() override { hwy::SetSupportedTargetsForTest(0); }

  void train_on(std::int64_t set, const std::string& out, int epochs) const {
    hwy::SetSupportedTargetsForTest(set | HWY_STATIC_TARGET);
    train(folder / "run.toml", folder / out,
          {.set = {fmt::format("train.epochs={}", epochs)}, .resume = true});
  }

  std::string checksum_of(const std::string& out) const {
    std::uint32_t sum = 0;
    const formats::Json results = json_of(out + "/results.json");
    EXPECT_FALSE(results["trials"].empty());
    for (const formats::Json& trial : results["trials"]) {
      EXPECT_EQ(trial["status"], "done") << trial["error"];
      // The last weights, and the best.
      for (const auto& [name, tensor] : read_weights(
               folder / out / "trials" / trial["id"].get<std::string>() / "checkpoint.safetensors"))
        sum = crc32c(bytes_of(tensor), sum);
    }
    return fmt::format("{:#010x}", sum);
  }

  static std::string expected() { return fmt::format("{:#010x}", GetParam().checksum); }

  /// A search learns from whole trials, so it is not cut short.
  static int first_epochs() { return GetParam().name == "search" ? 2 : 1; }
};

TEST_P(AnyProcessor, EndsWithTheCommittedChecksumAlsoIfItMoves) {
  const std::vector<std::int64_t> sets = instruction_sets();
  if (sets.empty()) GTEST_SKIP() << "this processor has no fused multiply-add";
  for (std::size_t index = 0; index < sets.size(); ++index) {
    const std::string name = hwy::TargetName(sets[index]);
    train_on(sets[index], name, 2);
    EXPECT_EQ(checksum_of(name), expected()) << name;
    if (sets.size() == 1) continue;
    train_on(sets[index], name + "-moved", first_epochs());
    train_on(sets[(index + 1) % sets.size()], name + "-moved", 2);
    EXPECT_EQ(checksum_of(name + "-moved"), expected()) << "begun on " << name;
  }
}

TEST_P(AnyProcessor, MovesToAndFromTheBuildForAnother) {
  const char* other = secure_getenv("COVEY_OTHER_COMMAND");
  if (other == nullptr) GTEST_SKIP() << "scripts/test arm gives the other build";
  for (const auto& [out, first, second] :
       {std::tuple("to", "covey", other), {"from", other, "covey"}}) {
    const Outcome outcome =
        shell(fmt::format("{1} train run.toml --out {0} --set train.epochs={3} && {2} train "
                          "run.toml --out {0} --set train.epochs=2 --resume",
                          out, first, second, first_epochs()));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(checksum_of(out), expected()) << out;
  }
}

INSTANTIATE_TEST_SUITE_P(Runs, AnyProcessor, testing::ValuesIn(recipes()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace covey::test
