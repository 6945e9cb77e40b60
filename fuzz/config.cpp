// A config's syntax, search, layers and data settings. No data is opened.

#include "input_file.h"
#include "sweep/config/data_settings.h"
#include "sweep/config/layers.h"
#include "sweep/config/strategy.h"
#include "sweep/config/toml.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::config;
  try {
    Item root = read_toml(covey::fuzz::InputAsFile(data, size).path());
    const Space space(root);
    space.apply_setting(take_strategy(root, space).settings.back(), root);
    write_toml(root);
    if (Item* table = find(root, "data")) {
      Section section(*table, "in [data]");
      read_data_settings(section);
    }
    Item* model = find(root, "model");
    if (Item* layers = model == nullptr ? nullptr : find(*model, "layers"))
      read_layers(*layers, {[] { return 10; },
                            [](std::optional<std::int64_t> given) { return given.value_or(10); }});
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
