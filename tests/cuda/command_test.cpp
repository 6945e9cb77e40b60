#include "support/command.h"

#include "base/file.h"
#include "cuda/card.h"

namespace covey::test {
namespace {

class CudaCommand : public CommandTest {
 protected:
  CudaCommand() {
    folder.write_npz("data.npz", banded_images(200));
    folder.write("sweep.toml", R"(device = "cuda"
[data]
train = "data.npz"
validation = 0.2
[model]
layers = [
  { type = "flatten" },
  { type = "dense", name = "hidden", units = 12, activation = "tanh" },
  { type = "dropout", rate = 0.2 },
  { type = "dense", units = "outputs" },
]
[train]
batch_size = 8
epochs = 2
[sweep]
metric = "loss"
[sweep.grid]
"train.learning_rate" = [1e-3, 2e-3, 3e-3]
)");
  }

  NamedTensors weights_of(const std::string& run) const { return load(folder / run).weights(); }

  /// With exit status 2, one line that has `part`, and no run folder.
  void expect_refusal(const std::string& line, const std::string& part) const {
    const Outcome outcome = shell(line + " sweep.toml --out refused");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(contains(outcome.err, part));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_FALSE(is_present(folder / "refused"));
  }
};

TEST_F(CudaCommand, ListsTheDevices) {
  const formats::Json list = formats::Json::parse(covey("devices --json"));
  EXPECT_EQ(list["devices"][0]["name"], "cpu");
  EXPECT_EQ(list["devices"][1]["name"], "cuda:0");
  EXPECT_GT(list["devices"][1]["memory"], 1e9);
  EXPECT_TRUE(list["cuda_problem"].is_null());
  EXPECT_TRUE(contains(covey("devices"), "cuda:0"));
}

TEST_F(CudaCommand, ARunThatIsKilledResumesToTheSameBits) {
  const std::string train =
      "train sweep.toml --quiet --set train.epochs=150 --set sweep.checkpoint_interval=0.01 --out ";
  covey(train + "whole");
  shell("covey " + train +
        "killed & until [ -e killed/trials/0001/checkpoint.safetensors ] || ! kill -0 $!; do sleep "
        "0.002; done; kill -9 $!; wait");
  EXPECT_NE(text_of("killed/results.csv"), text_of("whole/results.csv"));
  covey(train + "killed --resume");
  EXPECT_EQ(text_of("killed/results.csv"), text_of("whole/results.csv"));
  for (const std::string trial : {"0000", "0001", "0002"}) {
    const std::string file = "/trials/" + trial + "/checkpoint.safetensors";
    EXPECT_TRUE(text_of("killed" + file) == text_of("whole" + file));
  }
}

TEST_F(CudaCommand, ARunMovesBetweenTheCpuAndTheCardWithANote) {
  covey("train sweep.toml --out still --device cpu --set train.epochs=4");
  covey("train sweep.toml --out moving");
  EXPECT_EQ(shell("grep -ril cuda moving").out, "");
  EXPECT_TRUE(contains(
      shell("covey train sweep.toml --out moving --resume --device cpu --set train.epochs=3").err,
      "moves to the CPU from a GPU"));
  EXPECT_TRUE(
      contains(shell("covey train sweep.toml --out moving --resume --set train.epochs=4").err,
               "moves to a GPU from the CPU"));
  EXPECT_TRUE(all_close(weights_of("moving"), weights_of("still"), 1e-5));
}

TEST_F(CudaCommand, EvaluatesAndPredictsOnEitherDevice) {
  covey("train sweep.toml --out run");
  const auto loss_on = [&](const std::string& device) {
    return formats::Json::parse(
               covey("evaluate run data.npz --ensemble 2 --json --device " + device))["loss"]
        .get<double>();
  };
  EXPECT_NEAR(loss_on("cuda:0"), loss_on("cpu"), 1e-6);
  const auto classes_on = [&](const std::string& device) {
    return covey("predict run data.npz --device " + device + " | cut -d, -f1,2");
  };
  EXPECT_EQ(classes_on("cuda"), classes_on("cpu"));
  EXPECT_EQ(shell("covey predict run data.npz --device cuda:99").status, 2);
}

TEST_F(CudaCommand, ADamagedOrUnwritableCacheOfKernelsChangesNothing) {
  const std::string train = "covey train sweep.toml --quiet --out ";
  EXPECT_EQ(shell("COVEY_CACHE=$PWD " + train + "first").status, 0);
  EXPECT_FALSE(folder.list("kernels").empty());
  for (const std::string& name : folder.list("kernels")) {
    std::string entry = text_of("kernels/" + name);
    entry[entry.size() - 20] ^= 1;
    folder.write("kernels/" + name, entry);
  }
  EXPECT_EQ(shell("COVEY_CACHE=$PWD " + train + "damaged").status, 0);
  EXPECT_EQ(shell("COVEY_CACHE=$PWD/data.npz " + train + "unwritable").status, 0);
  EXPECT_TRUE(same_bits(weights_of("damaged"), weights_of("first")));
  EXPECT_TRUE(same_bits(weights_of("unwritable"), weights_of("first")));
}

TEST_F(CudaCommand, RefusesABadNameAMissingCardAndAModelTooLarge) {
  expect_refusal("covey train --device gpu", "there is no device \"gpu\"; use \"cpu\", \"cuda\"");
  expect_refusal("covey train --set device=cuda:-1", "there is no device \"cuda:-1\"");
  expect_refusal("covey train --set 'sweep.grid.device=[\"cpu\", \"cuda\"]'", "cannot be swept");
  expect_refusal("covey train --device cuda:99",
                 "there is no device \"cuda:99\"; this machine has");
  expect_refusal("covey train --set model.layers.hidden.units=2000000000", "but the limit is");
  expect_refusal("covey train --set sweep.memory_share=1e-8", "but the limit is");
}

TEST_F(CudaCommand, SaysWhatToDoWithoutADriverACardOrNvrtc) {
  SKIP_ON_A_REAL_CARD();
  expect_refusal("COVEY_EMULATOR_VERSION=11080 covey train",
                 "supports CUDA 11.8, and Covey needs 12.0; install driver 525");
  expect_refusal("COVEY_EMULATOR_CARDS=0 covey train", "sees no card; check nvidia-smi");
  EXPECT_TRUE(contains(shell("COVEY_EMULATOR_CARDS=0 covey devices").out,
                       "CUDA cannot be used: the NVIDIA driver sees no card"));

  // An empty file stops the system's search for a library, whatever else this machine has.
  shell("mkdir none && touch none/libcuda.so.1");
  expect_refusal("LD_LIBRARY_PATH=none covey train", "there is no NVIDIA driver");
  if (is_present("/usr/local/cuda/lib64/libnvrtc.so.12")) return;
  shell("mv none/libcuda.so.1 none/libnvrtc.so.12");
  expect_refusal(
      "CONDA_PREFIX= CUDA_HOME= CUDA_PATH= LD_LIBRARY_PATH=none:$LD_LIBRARY_PATH covey train",
      "there is no NVRTC, which compiles Covey's kernels; install");
}

}  // namespace
}  // namespace covey::test
