#include "base/fail.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "formats/json.h"

namespace covey::cli {

int explain(const Arguments& arguments) {
  const PredictOptions options = predict_options(arguments);
  const Model model = load_model(arguments);
  const auto [metric, score, rows, columns] =
      model.explain(open_for(model, arguments, true), arguments.explaining, options);
  formats::Json document = {{"metric", metric},
                            {"score", score},
                            {"rows", rows},
                            {"importance", formats::Json::object()}};
  std::vector<TextRow> table = {{"column", "importance"}};
  for (const auto& [column, loss] : columns) {
    document["importance"][column] = loss;
    table.push_back({column, format_score(loss)});
  }
  print_result(
      arguments.json
          ? formats::write_json(document) + "\n"
          : fmt::format("On {}, {} is {}. Shuffling a column makes it this much worse:\n{}",
                        count_of(rows, "row"), metric, format_score(score), format_table(table)));
  return kDone;
}

}  // namespace covey::cli
