#include "base/fail.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "formats/json.h"

namespace covey::cli {

int devices(const Arguments& arguments) {
  const DeviceList list = list_devices();
  formats::Json document = {{"devices", formats::Json::array()}, {"cuda_problem", nullptr}};
  std::vector<TextRow> rows = {{"device", "memory", "model"}};
  for (const auto& [name, model, memory] : list.devices) {
    document["devices"].push_back({{"name", name}, {"model", model}, {"memory", memory}});
    rows.push_back({name, describe_bytes(static_cast<double>(memory)), model});
  }
  std::string text = format_table(rows);
  if (!list.cuda_problem.empty()) {
    document["cuda_problem"] = list.cuda_problem;
    text += fmt::format("CUDA cannot be used: {}.\n", list.cuda_problem);
  }
  print_result(arguments.json ? formats::write_json(document) + "\n" : text);
  return kDone;
}

}  // namespace covey::cli
