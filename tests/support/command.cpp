#include "support/command.h"

#include <sys/wait.h>

#include <cstdlib>

#include "base/file.h"

namespace covey::test {

namespace {

/// The tests may have been taken to another machine, with the command beside them.
std::string command_folder() {
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return is_present(own / "covey") ? own : std::filesystem::path(COVEY_COMMAND).parent_path();
}

}  // namespace

CommandTest::CommandTest() {
  folder.write_npz("data.npz", banded_images(121, 12));
  folder.write("sweep.toml", R"(seed = 1
[data]
train = "data.npz"
validation = 0.2
[model]
layers = [
  { type = "conv2d", filters = 16, kernel = 5 },
  { type = "batch_norm", activation = "relu" },
  { type = "max_pool", kernel = 2 },
  { type = "flatten" },
  { type = "dense", name = "hidden", units = 128, activation = "relu" },
  { type = "dropout", name = "drop", rate = 0.2 },
  { type = "dense", name = "out", units = "outputs" },
]
[train]
optimizer = "adam"
learning_rate = 1e-3
batch_size = 32
epochs = 3
[sweep.grid]
"train.learning_rate" = [3e-4, 1e-3]
"model.layers.hidden.units" = [128, 256]
)");
}

CommandTest::Outcome CommandTest::shell(const std::string& line) const {
  const Folder streams;
  const int status = std::system(
      fmt::format("cd '{}' && PATH='{}':$PATH && ({}) >'{}/out' 2>'{}/err'", folder.path().string(),
                  command_folder(), line, streams.path().string(), streams.path().string())
          .c_str());
  return {WEXITSTATUS(status), read_file(streams / "out"), read_file(streams / "err")};
}

std::string CommandTest::covey(const std::string& arguments) const {
  const Outcome outcome = shell("covey " + arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

void CommandTest::edit_config(const std::string& from, const std::string& to) const {
  std::string text = text_of("sweep.toml");
  folder.write("sweep.toml", text.replace(text.find(from), from.size(), to));
}

std::string CommandTest::text_of(const std::string& name) const { return read_file(folder / name); }

}  // namespace covey::test
