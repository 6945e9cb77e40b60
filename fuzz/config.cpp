// A config's syntax, search, layers and data settings. No data is opened.

#include "config/data_settings.h"
#include "config/model.h"
#include "config/strategy.h"
#include "config/toml.h"
#include "config/training_keys.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::config;
  try {
    Item root = read_toml(covey::fuzz::InputAsFile(data, size).path());
    const Space space(root);
    space.apply_setting(take_strategy(root, space).settings.back(), root);
    write_toml(root);
    if (Item* table = find(root, "model")) read_model(*table, ".");
    if (Item* table = find(root, "train")) read_training(*table);
    if (Item* table = find(root, "data")) read_data(*table, {"."}, "", false);
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
