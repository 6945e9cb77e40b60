#include "base/text_table.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "sweep/display.h"

namespace covey::cli {

int evaluate(const Arguments& arguments) {
  const PredictOptions options = predict_options(arguments);
  const Model model = load_model(arguments);
  const data::Source source = open_for(model, arguments, true);
  formats::Json document = {{"records", source.size()}};
  std::vector<TextRow> rows = {{"records", std::to_string(source.size())}};
  for (const auto& [name, score] : model.evaluate(source, options)) {
    document[name] = score;
    rows.push_back({name, format_score(score)});
  }
  print_result(arguments.json ? formats::write_json(document) + "\n" : format_table(rows));
  return kDone;
}

}  // namespace covey::cli
